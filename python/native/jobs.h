#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/user_problem.h"
#include "base/files.h"
#include "job/request.h"
#include "model/prediction/trained_model.h"

// The module's work, apart from all that needs the interpreter.

namespace nestgrad::python {

/// Settings, as the command line would give them.
struct Assignments {
  /// Each is KEY=VALUE.
  std::vector<std::string> toml;
  /// By key. They need not be UTF-8.
  std::map<std::string, std::string> paths;

  Settings settings() const;
};

struct Order {
  std::string subject;
  std::string out;
  bool resume = false;
  /// The Fortran handle of a communicator. With none, and unless `alone`, all ranks take part.
  std::optional<int> communicator;
  bool alone = false;
  bool handle_signals = false;
  /// Called on the aggregator alone, since it may write the data to files.
  std::function<Assignments()> assignments;
  EmbeddingHooks hooks;
};

/// The same on every rank.
struct Ending {
  Status status = Status::kFinished;
  std::string message = {};
  /// One that any rank received; 0 if there was none.
  int signal = 0;
  /// Those of a finished run, by name.
  std::map<std::string, std::string> files = {};
};

/// Collective. A failure is an Ending too.
Ending run_order(const Order& order);
/// The same for a whole command line. It prints any error, and calls `before_run` if that is `run`.
Ending run_words(const std::vector<std::string>& words, const EmbeddingHooks& hooks,
                 const std::function<void()>& before_run);

/// Those files of a run's directory that a `Run` of Python holds.
std::map<std::string, std::string> read_run(const Path& directory);

}  // namespace nestgrad::python
