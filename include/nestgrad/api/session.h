#pragma once

#include <functional>
#include <memory>
#include <string>

#include "nestgrad/api/keys.h"
#include "nestgrad/api/result.h"
#include "nestgrad/core/communicator.h"
#include "nestgrad/problem/any_problem.h"

namespace nestgrad {

/// The options of a Session. Every rank uses the `name`, `keys` and `out` that rank 0 was given.
/// The callbacks are called on rank 0 only.
struct SessionOptions {
  /// The name of the problem in the run's files.
  std::string name = "custom";
  /// The settings that differ from their defaults.
  Keys keys = {};
  /// The directory for the run's files. If it is empty, no files are kept.
  std::string out = {};
  /// Whether to continue from the newest undamaged checkpoint in `out`. If there is no checkpoint,
  /// the run starts from the beginning.
  bool resume = false;
  /// The ranks that take part in the run.
  Communicator communicator = {};
  /// Whether to print the progress and the final summary.
  bool verbose = false;
  /// Whether to handle SIGUSR1, SIGTERM and SIGINT for as long as the session exists. Each of these
  /// signals then writes a checkpoint and stops the run.
  bool handle_signals = false;
  /// Called after each row of metrics has been computed. If it returns false, the run finishes at
  /// that step.
  std::function<bool(const Progress&)> on_metrics = {};
  /// Called after each checkpoint has been written to disk, with the number of steps taken.
  std::function<void(Index steps)> on_checkpoint = {};
};

/// A run that is embedded in another program, which decides when the steps are taken:
///
///     Session session(problem, {.keys = {{"run.steps", 5000}}});
///     while (session.advance(100)) show(session.progress());
///     const Result result = session.finish();
///
/// Every call except `progress` is collective: all ranks of the communicator must make the same
/// calls in the same order. If a call fails on any rank, it throws the same Error on every rank,
/// and every later collective call throws that Error again.
class Session {
 public:
  /// Checks the settings and prepares the run. The problem must outlive the session.
  explicit Session(AnyProblem problem, SessionOptions options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  /// The destructor writes no checkpoint, so any steps since the last checkpoint are lost.
  ~Session();

  /// Takes at most `steps` steps. Returns true if more steps remain, and false if the run has taken
  /// its last step or has been stopped.
  bool advance(Index steps = 1);
  /// Returns the step count and the current answer. Its `metrics` are filled on rank 0 only.
  Progress progress() const;
  /// Writes a checkpoint at the current step. It does nothing once the run has finished or stopped.
  void checkpoint();
  /// Takes the remaining steps, writes the result and the report, and returns the outcome.
  Result finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Solves a problem from start to finish in one collective call.
inline Result solve(AnyProblem problem, SessionOptions options = {}) {
  return Session(problem, std::move(options)).finish();
}

}  // namespace nestgrad
