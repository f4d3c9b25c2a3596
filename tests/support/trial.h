#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loop/loop.h"
#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

namespace nestgrad::testing {

/// A solver on a problem that it owns, set up from settings as a run would be.
class Trial final : public Listener {
 public:
  Trial(std::unique_ptr<BilevelProblem<double>> problem, const Settings& settings);
  Trial(std::unique_ptr<CompositionalProblem<double>> problem, const Settings& settings);
  /// The golden problem and options of a solver, with `changes`.
  static Trial golden(const std::string& solver, const Settings& changes = {});

  /// Runs the real loop for `run.steps`, from `checkpoint` if one is given.
  Trial& run(Collective& collective, const Snapshot* checkpoint = nullptr);
  Trial& run();

  Solver<double>& solver() { return *solver_; }
  /// One of the solver's listed variables.
  Vector<double> variable(const std::string& name);

  RunOptions options;
  /// These two are filled on the aggregator alone.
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

/// The largest difference between two vectors' entries; infinite if one is NaN.
double distance(const Vector<double>& a, const Vector<double>& b);

/// `base` with `changes`.
Settings operator+(Settings base, const Settings& changes);

}  // namespace nestgrad::testing
