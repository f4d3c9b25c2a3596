#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "config/settings.h"
#include "report/console.h"

namespace nestgrad {

struct ProblemDescription;

/// The ways in which a program that embeds the library customizes a run. The callbacks are called
/// on rank 0.
struct EmbeddingHooks {
  /// A user's problem, in place of the built-in ones. It must outlive the job.
  const ProblemDescription* problem = nullptr;
  /// The command that starts the program, for use in messages. It is empty if the run was started
  /// by a function call.
  std::string command = "nestgrad";
  /// Whether the run's files outlast it. It is false if the directory is a temporary one.
  bool keeps_files = true;
  /// Receives the run's text in place of stdout and stderr, if it is set.
  Sink sink = {};
  /// Whether the sink gets progress as a terminal does: as one line, after a carriage return.
  bool sink_redraws = false;
  /// Called after each row of metrics. If it returns false, the solver finishes at that step.
  std::function<bool(Index steps, const Metrics&)> on_metrics = {};
  /// Called after each checkpoint has been written.
  std::function<void(Index steps)> on_checkpoint = {};
};

/// What the user asked of `run`, `check`, `tune` or `compare`, before any file is read.
struct Request {
  /// A configuration file or a problem's name. It may be empty if the run resumes, or if the
  /// problem is a user's.
  std::string subject;
  /// Settings that take precedence over the file's. Their paths are relative to the working
  /// directory.
  Settings overrides = {};
  /// The run's directory, or "" for the default that `directory_of` describes.
  std::string out = {};
  /// Whether to continue from the newest checkpoint in the directory, if it has one.
  bool resume = false;
  /// The path of a particular checkpoint to continue from, or "".
  std::string restart = {};
  EmbeddingHooks hooks = {};
  /// Whether the closing text includes the solver's diagnostics and the time by rank.
  bool verbose = false;
  /// If --train was repeated with one value each, the overrides in which only its last use counts.
  /// These apply unless each file is a source or a task.
  std::optional<Settings> with_last_train = {};
};

/// Returns the settings as the solver `name` sees them: each solvers.NAME.KEY becomes solver.KEY,
/// and the tables of the other solvers are dropped. Throws an InputError if a table names no
/// solver.
Settings for_solver(const Settings& settings, const std::string& name);

/// Returns whether the problem of these settings takes each training file for a source or a task.
bool takes_file_for_each_group(const Settings& given);

/// Returns the settings that the user gave in the file and in the overrides, with absolute paths.
Settings given_settings(const Request& request);

/// Returns the run's directory. That is `out` if it is given, or else the directory of the
/// checkpoint to restart from, or else runs/SUBJECT.
std::string directory_of(const Request& request);

/// Returns the watchdog's timeout until the configuration has been read. Only the command line can
/// set it.
double startup_timeout(const Request& request);

}  // namespace nestgrad
