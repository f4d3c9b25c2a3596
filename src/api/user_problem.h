#pragma once

#include "applications/application.h"
#include "nestgrad/api/result.h"
#include "nestgrad/problem/any_problem.h"

namespace nestgrad {

/// Makes a user's problem one that a job can run.
class OwnProblem {
 public:
  /// The problem must outlive it, and it the job.
  OwnProblem(AnyProblem problem, std::string name, Settings defaults = {}, Script script = {});
  OwnProblem(const OwnProblem&) = delete;
  OwnProblem& operator=(const OwnProblem&) = delete;

  /// Its seed is the run's.
  CheckOptions check_options;

  const ProblemInfo& info() const { return info_; }
  /// With the answer of the solver that was planned last, which lives as long as this does.
  Progress progress(Index steps, Metrics metrics) const;

 private:
  template <class T, template <class> class Problem>
  class Solving;

  Settings defaults_;
  Script script_;
  ProblemInfo info_;
  std::function<void(Progress&)> read_answer_;
};

}  // namespace nestgrad
