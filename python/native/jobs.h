#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/user_problem.h"
#include "base/files.h"
#include "job/request.h"
#include "model/prediction/trained_model.h"

// The part of the native module that does not use the Python interpreter, and so runs without the
// GIL.

namespace nestgrad::python {

/// Settings in the form in which Python passes them.
struct Assignments {
  /// Each entry is KEY=VALUE, as for `--set`.
  std::vector<std::string> toml;
  /// The paths of data files, by key. They are kept apart from the TOML because a path need not be
  /// UTF-8.
  std::map<std::string, std::string> paths;

  Settings settings() const;
};

/// The arguments of Python's `run` or `solve`.
struct RunRequest {
  std::string subject;
  std::string out;
  bool resume = false;
  /// The Fortran handle of an MPI communicator. Without one, all ranks take part, unless `alone` is
  /// set.
  std::optional<int> communicator;
  bool alone = false;
  bool handle_signals = false;
  /// Returns the settings. It is called on rank 0 only, since it may write in-memory data to files.
  std::function<Assignments()> assignments;
  EmbeddingHooks hooks;
  /// Rank 0 returns the weights of a module that the user passed, and the other ranks take them.
  std::function<std::string()> give_weights = {};
  std::function<void(const std::string&)> take_weights = {};
};

/// How a run ended. It is the same on every rank.
struct RunResult {
  Status status = Status::kFinished;
  std::string message = {};
  /// The number of a stop signal that some rank received, or 0 if there was none.
  int signal = 0;
  /// The content of each output file, by name. It is empty unless the run finished.
  std::map<std::string, std::string> files = {};
};

/// Collective. Runs a job. A failure is returned in the result, and not thrown.
RunResult run_job(const RunRequest& run_request);
/// Collective. Executes a command line, and prints any error. If the command is `run`, it calls
/// `before_run` first.
RunResult run_arguments(const std::vector<std::string>& words, const EmbeddingHooks& hooks,
                        const std::function<void()>& before_run);

/// Collective. Executes a command line as the native program does, and returns its exit status.
int run_program(const std::vector<std::string>& words);

/// Reads the files of a run's directory that Python's class `Run` holds, and returns their content
/// by name.
std::map<std::string, std::string> read_run(const Path& directory);

}  // namespace nestgrad::python
