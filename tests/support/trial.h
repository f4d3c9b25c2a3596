#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loop/loop.h"
#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

namespace nestgrad::testing {

/// Holds a problem and a solver that is configured from settings, as in a real run. It keeps the
/// checkpoints in memory.
class Trial final : public LoopListener {
 public:
  Trial(std::unique_ptr<BilevelProblem<double>> problem, const Settings& settings);
  Trial(std::unique_ptr<CompositionalProblem<double>> problem, const Settings& settings);
  /// Sets up a solver on the problem and options of its golden trajectory, overridden by `changes`.
  static Trial golden(const std::string& solver, const Settings& changes = {});

  /// Runs the real loop for `run.steps`, from `checkpoint` if one is given.
  Trial& run(Collective& collective, const Snapshot* checkpoint = nullptr);
  Trial& run();

  Solver<double>& solver() { return *solver_; }
  /// Returns the variable that the solver's checkpoint stores under this name.
  Vector<double> variable(const std::string& name);

  RunOptions options;
  /// These two are complete only on the aggregator.
  std::vector<Snapshot> checkpoints;
  Outcome outcome;

 private:
  void on_checkpoint(Snapshot snapshot) override { checkpoints.push_back(std::move(snapshot)); }
  bool on_metrics(const History& /*history*/) override { return true; }
  void on_length(Index /*steps*/) override {}
  void on_step(const Phase& /*phase*/, Index /*steps_done*/) override {}

  std::unique_ptr<BilevelProblem<double>> bilevel_;
  std::unique_ptr<CompositionalProblem<double>> compositional_;
  std::shared_ptr<Solver<double>> solver_;
};

std::vector<std::string> solver_names();

/// Returns the largest difference between two vectors' entries. It is infinite if the sizes differ
/// or an entry is NaN.
double distance(const Vector<double>& a, const Vector<double>& b);

/// Returns `base`, overridden by `changes`.
Settings operator+(Settings base, const Settings& changes);

}  // namespace nestgrad::testing
