#pragma once

#include "nestgrad/api/result.h"
#include "nestgrad/problem/any_problem.h"
#include "problems/description.h"

namespace nestgrad {

/// Wraps a user's problem in a ProblemDescription, so that a job can run it like a built-in
/// problem.
class UserProblem {
 public:
  /// `problem` must outlive this object, and this object must outlive the job.
  UserProblem(AnyProblem problem, std::string name, Settings defaults = {},
              ScriptedRows script = {});
  UserProblem(const UserProblem&) = delete;
  UserProblem& operator=(const UserProblem&) = delete;

  /// The options of the command `check`. Their seed is replaced by the run's.
  CheckOptions check_options;

  const ProblemDescription& description() const { return description_; }
  /// Returns `steps` and `metrics` together with the current x and y of the solver that was created
  /// last. Those are empty if no solver has been created.
  Progress progress(Index steps, Metrics metrics) const;

 private:
  template <class T, template <class> class Problem>
  struct Config;
  template <class T, template <class> class Problem>
  class UserExperiment;

  ScriptedRows script_;
  ProblemDescription description_;
  /// Copies x and y from the solver that was created last, and keeps that solver alive.
  std::function<void(Progress&)> read_answer_;
};

}  // namespace nestgrad
