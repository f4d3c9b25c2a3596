#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "config/settings.h"
#include "report/console.h"

namespace nestgrad {

struct ProblemDescription;

/// What a program that embeds a run adds to it. The functions are called on the aggregator.
struct EmbeddingHooks {
  /// A user's problem, in place of the built-in ones. It must outlive the job.
  const ProblemDescription* problem = nullptr;
  /// How a person starts it; empty if that is by a function's call.
  std::string command = "nestgrad";
  /// False if the directory is a temporary one.
  bool keeps_files = true;
  Sink sink = {};
  /// Returns whether the solver is to go on.
  std::function<bool(Index steps, const Metrics&)> on_metrics = {};
  std::function<void(Index steps)> on_checkpoint = {};
};

/// What `nestgrad run` was asked to do.
struct Request {
  /// A configuration file or a problem's name; may be empty on a restart.
  std::string subject;
  /// They take the place of the file's. Paths are relative to the working directory.
  Settings overrides = {};
  std::string out = {};
  bool resume = false;
  std::string restart = {};
  EmbeddingHooks hooks = {};
};

/// With the keys of the table `solvers.NAME` as those of `solver`, and no such table of any solver.
Settings for_solver(const Settings& settings, const std::string& name);

/// The settings that the user gave, from the file and the overrides, with absolute paths.
Settings given_settings(const Request& request);

/// `out`; or else the directory of the checkpoint to restart from; or else runs/SUBJECT.
std::string directory_of(const Request& request);

}  // namespace nestgrad
