#pragma once

#include <memory>
#include <optional>

#include "problems/portfolio/portfolio_problem.h"
#include "problems/portfolio/sample.h"
#include "problems/portfolio/weight_bounds.h"
#include "solvers/solver.h"

namespace nestgrad {

/// Weights on a sample's assets, with what they gain in each of its periods.
struct Position {
  Vector<double> weights;
  Vector<double> gains;
  double risk = 0;
};

/// The choice of one portfolio on one sample: the run's answer, or that of a fold. It maximizes
///
///   expected . w - cost |w - holdings|_1,    within the bounds and with risk(w) <= limit.
///
/// One solver seeks the lowest risk, and another solves the Lagrangian. The caller advances both.
class Allocation {
 public:
  /// All vectors have an entry for each asset of the sample.
  struct Terms {
    Risk risk;
    WeightBounds bounds;
    double shrinkage = 0;
    double cost = 0;
    /// It may be empty if there is no cost.
    Vector<double> holdings = {};
  };
  struct StepSizes {
    double x;
    double y;
  };

  /// The sample must outlive the allocation, and some weights must meet the bounds.
  Allocation(const Sample& sample, Terms terms);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  /// The risk of equal weights, or of the nearest within the bounds if that is higher. With
  /// shrinkage, it also allows equal weights without the assets that clearly lose money, which
  /// would otherwise be held only to lower the risk.
  double usual_limit() const;
  StepSizes usual_step_sizes(double limit) const;

  /// It is called once, before any of the functions below. `refine_steps` is the most steps of a
  /// Refinement.
  void make_solvers(double limit, Index refine_steps,
                    const SolverFactory<double, CompositionalProblem>& make_solver);
  const std::shared_ptr<Solver<double>>& safest_solver() const { return safest_solver_; }
  const std::shared_ptr<Solver<double>>& solver() const { return solver_; }
  PortfolioProblem& problem() { return *problem_; }

  const Position& equal() const { return equal_; }
  /// The least risky weights that are known. The solver that seeks them must have finished.
  const Position& safest();
  /// The solver's present weights.
  Position solved() const;
  /// Returns the best weights on a line through `solved` that meet the limit, if there are any.
  std::optional<Position> moved_to_limit(const Position& solved);

  struct Refined {
    Position position;
    /// The objective is proved to be at most this far below the optimum.
    double gap;
  };
  /// Refines the solver's weights, and returns them if they then do better than `answer`.
  Refined refined(Position answer);

  /// Returns the weights without any rounding error that took them past their bounds.
  Vector<double> within_bounds(const Vector<double>& weights) const {
    return weights.cwiseMax(terms_.bounds.lower).cwiseMin(terms_.bounds.upper);
  }
  /// The expected return, after shrinkage and the cost of trading.
  double objective(const Vector<double>& weights) const;

 private:
  Position position(Vector<double> weights) const;
  bool trades() const { return terms_.cost > 0; }
  /// The bounds on the solver's coordinates, and the reward for each of them in the sample's unit.
  WeightBounds solver_bounds() const;
  Vector<double> reward() const;
  /// Refines weights toward the lowest risk.
  Position made_safer(Position start) const;
  /// The weights with the best objective at any risk.
  const Position& boldest();

  const Sample& sample_;
  const Terms terms_;
  const Position equal_;
  /// The allowed weights that are nearest to equal ones.
  const Position even_;
  /// The assets' expected returns, in the sample's unit.
  Vector<double> expected_;
  double limit_ = 0;
  Index refine_steps_ = 0;
  std::optional<Position> safest_, boldest_;
  /// The allowed weights that are nearest to the holdings, if trading has a cost.
  std::optional<Position> held_;
  std::optional<PortfolioProblem> safest_problem_, problem_;
  std::shared_ptr<Solver<double>> safest_solver_, solver_;
};

}  // namespace nestgrad
