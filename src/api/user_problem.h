#pragma once

#include "nestgrad/api/result.h"
#include "nestgrad/problem/any_problem.h"
#include "problems/description.h"

namespace nestgrad {

/// Makes a user's problem one that a job can run.
class UserProblem {
 public:
  /// The problem must outlive it, and it the job.
  UserProblem(AnyProblem problem, std::string name, Settings defaults = {},
              ScriptedRows script = {});
  UserProblem(const UserProblem&) = delete;
  UserProblem& operator=(const UserProblem&) = delete;

  /// Its seed is the run's.
  CheckOptions check_options;

  const ProblemDescription& description() const { return description_; }
  /// With the answer of the solver that was planned last, which lives as long as this does.
  Progress progress(Index steps, Metrics metrics) const;

 private:
  template <class T, template <class> class Problem>
  struct Config;
  template <class T, template <class> class Problem>
  class UserExperiment;

  ScriptedRows script_;
  ProblemDescription description_;
  std::function<void(Progress&)> read_answer_;
};

}  // namespace nestgrad
