#include "problems/portfolio/allocation.h"

#include <cmath>
#include <utility>

#include "base/interruption.h"
#include "model/training.h"
#include "problems/portfolio/refinement.h"

namespace nestgrad {
namespace {

/// A refinement is checked for its end after this many steps.
constexpr Index kStepsBetweenChecks = 10;

/// Returns weights in inverse proportion to the assets' variances, as a cheap guess at a portfolio
/// of low risk.
Vector<double> cautious_weights(const Sample& sample, const WeightBounds& bounds) {
  const Eigen::ArrayXd weights = 1 / (sample.variances() + 1e-9 * sample.variances().mean());
  return bounds.nearest(weights / weights.sum());
}

/// Returns each asset's beta against the market, times the market's mean return. With those means,
/// no portfolio has a better mean for its standard deviation than the market has.
Vector<double> implied_means(const Returns& returns, const Vector<double>& market) {
  const Vector<double> moves = market.array() - market.mean();
  if (!(moves.squaredNorm() > 0)) return Vector<double>::Constant(returns.cols(), market.mean());
  return returns.transpose() * moves * (market.mean() / moves.squaredNorm());
}

}  // namespace

Allocation::Allocation(const Sample& sample, Terms terms)
    : sample_(sample),
      terms_(std::move(terms)),
      equal_(position(Vector<double>::Constant(sample.width(), 1.0 / sample.width()))),
      even_(terms_.bounds.is_simplex() ? equal_ : position(terms_.bounds.nearest(equal_.weights))),
      expected_(sample.scaled_means()) {
  if (terms_.shrinkage == 0) return;
  expected_ += terms_.shrinkage *
               (implied_means(sample.returns(), equal_.gains) / sample.unit() - expected_);
}

Position Allocation::position(Vector<double> weights) const {
  Vector<double> gains = sample_.returns() * weights;
  const double risk = terms_.risk(gains);
  return {std::move(weights), std::move(gains), risk};
}

double Allocation::usual_limit() const {
  constexpr double kErrorsOfAClearLoss = 3;
  const double limit = std::max(equal_.risk, even_.risk);
  const Eigen::ArrayXd errors =
      (sample_.variances() / static_cast<double>(equal_.gains.size())).sqrt();
  const Vector<double> is_kept =
      (sample_.scaled_means() * sample_.unit() >= -kErrorsOfAClearLoss * errors).cast<double>();
  if (terms_.shrinkage == 0 || is_kept.minCoeff() == is_kept.maxCoeff()) return limit;
  return std::max(limit, position(terms_.bounds.nearest(is_kept / is_kept.sum())).risk);
}

Allocation::StepSizes Allocation::usual_step_sizes(double limit) const {
  // Under a tight limit the weights of risky assets are small, so their steps must be small too.
  limit = std::max(limit, position(cautious_weights(sample_, terms_.bounds)).risk / 2);
  const double tightness =
      std::clamp(std::abs(limit) / std::max(std::abs(equal_.risk), sample_.unit() / 10), 0.01, 1.0);
  return {rounded(0.02 * tightness), rounded(0.02 / tightness)};
}

WeightBounds Allocation::solver_bounds() const {
  return trades() ? terms_.bounds.kept_and_bought(terms_.holdings) : terms_.bounds;
}

Vector<double> Allocation::reward() const {
  if (!trades()) return expected_;
  const double cost = terms_.cost / sample_.unit();
  Vector<double> both(2 * expected_.size());
  both << expected_.array() + cost, expected_.array() - cost;
  return both;
}

double Allocation::objective(const Vector<double>& weights) const {
  return expected_.dot(weights) * sample_.unit() -
         (trades() ? terms_.cost * (weights - terms_.holdings).lpNorm<1>() : 0);
}

void Allocation::make_solvers(double limit, Index refine_steps,
                              const SolverFactory<double, CompositionalProblem>& make_solver) {
  limit_ = limit;
  refine_steps_ = refine_steps;
  PortfolioProblem::Definition definition{.means = sample_.scaled_means(),
                                          .risk = terms_.risk,
                                          .limit = limit / sample_.unit(),
                                          .set = terms_.bounds.as_set(),
                                          .start = cautious_weights(sample_, terms_.bounds)};
  safest_solver_ = make_solver(safest_problem_.emplace(sample_.scaled(), definition));
  definition.set = solver_bounds().as_set();
  definition.reward = reward();
  if (trades()) {
    const Vector<double>& start =
        held_.emplace(position(terms_.bounds.nearest(terms_.holdings))).weights;
    const Vector<double> kept = start.cwiseMin(terms_.holdings).cwiseMax(terms_.bounds.lower);
    definition.start.resize(2 * start.size());
    definition.start << kept, start - kept;
  }
  solver_ = make_solver(problem_.emplace(sample_.scaled(), definition));
}

/// It is the least risky of these: the solver's answer, equal weights, and each single asset.
const Position& Allocation::safest() {
  if (safest_) return *safest_;
  Position best = position(safest_problem_->weights_in(safest_solver_->answer().x));
  if (even_.risk < best.risk) best = even_;
  // Reading a few columns at a time uses all of each cache line.
  constexpr Index kBlock = 16;
  const Index width = sample_.width();
  const bool may_hold_one = terms_.bounds.upper.maxCoeff() >= 1;
  for (Index first = 0; may_hold_one && first < width; first += kBlock) {
    interruption_point();
    const ReturnTable block = sample_.returns().middleCols(first, std::min(kBlock, width - first));
    for (Index i = 0; i < block.cols(); ++i) {
      if (terms_.risk(block.col(i)) >= best.risk) continue;
      Position own = position(terms_.bounds.nearest(Vector<double>::Unit(width, first + i)));
      if (own.risk < best.risk) best = std::move(own);
    }
  }
  if (best.risk > limit_ || sample_.is_small()) best = made_safer(std::move(best));
  return safest_.emplace(std::move(best));
}

Position Allocation::made_safer(Position start) const {
  if (refine_steps_ == 0 || start.gains.maxCoeff() == start.gains.minCoeff()) return start;
  Refinement refinement(sample_.returns(), terms_.risk, terms_.bounds, {}, 0, start.weights);
  for (Index step = 1; step <= refine_steps_; ++step) {
    interruption_point();
    refinement.step();
    if (const double risk = terms_.risk(refinement.gains()); risk < start.risk)
      start = {refinement.weights(), refinement.gains(), risk};
    // Whether the limit can be met deserves more digits than a baseline does.
    const double tolerance =
        start.risk > limit_ && -refinement.upper_bound() <= limit_ ? 1e-6 : 1e-3;
    if (start.risk + refinement.upper_bound() <= tolerance * std::abs(start.risk)) break;
  }
  return start;
}

Allocation::Refined Allocation::refined(Position answer) {
  if (boldest().risk <= limit_) return {std::move(answer), 0};
  const Vector<double> reward = this->reward() * sample_.unit();
  // In the solver's coordinates, reward . x differs from the objective by a constant.
  const Vector<double> vertex = solver_bounds().best_for(reward);
  const double offset = objective(boldest().weights) - reward.dot(vertex);
  double gap = objective(boldest().weights) - objective(answer.weights);
  const Position start = solved();
  if (start.gains.maxCoeff() == start.gains.minCoeff()) return {std::move(answer), gap};
  Refinement refinement(sample_.returns(), terms_.risk, solver_bounds(), reward, limit_,
                        solver_->answer().x.head(reward.size()));
  for (Index step = 1; step <= refine_steps_; ++step) {
    interruption_point();
    refinement.step();
    if (step % kStepsBetweenChecks != 0 && step < refine_steps_) continue;
    std::optional<Position> found =
        moved_to_limit({refinement.weights(), refinement.gains(), terms_.risk(refinement.gains())});
    if (found && objective(found->weights) > objective(answer.weights)) answer = std::move(*found);
    const double reached = objective(answer.weights);
    gap = std::min(gap, refinement.upper_bound() + offset - reached);
    if (gap <= 1e-4 * std::max(std::abs(reached), 1e-3 * sample_.unit())) break;
  }
  return {std::move(answer), std::max(gap, 0.0)};
}

const Position& Allocation::boldest() {
  if (!boldest_) boldest_ = position(problem_->weights_in(solver_bounds().best_for(reward())));
  return *boldest_;
}

Position Allocation::solved() const { return position(problem_->weights_in(solver_->answer().x)); }

/// The solver's weights miss the limit slightly, in either direction. They move toward the safest
/// weights if they are too risky, and otherwise toward the boldest. The bounds and the risk are
/// convex, so bisection between a point `inside` the limit and one `outside` it finds the crossing.
std::optional<Position> Allocation::moved_to_limit(const Position& solved) {
  if (boldest().risk <= limit_) return boldest();
  // The margin allows for the digits that were lost when the returns were stored as floats.
  const double margin = 1e-6 * sample_.unit();
  const bool has_room = solved.risk <= limit_ - margin;
  const Position &inside = has_room ? solved : safest(), &outside = has_room ? boldest() : solved;
  if (inside.risk > limit_ + 1e-12 * sample_.unit())
    return solved.risk <= limit_ ? std::optional(solved) : std::nullopt;
  const Vector<double> change = outside.gains - inside.gains;
  double share = 0;
  for (int halving = 1; halving <= 30; ++halving) {
    const double further = share + std::ldexp(1, -halving);
    if (terms_.risk(inside.gains + further * change) <= limit_ - margin) share = further;
  }
  Position found{inside.weights + share * (outside.weights - inside.weights),
                 inside.gains + share * change};
  found.risk = terms_.risk(found.gains);
  // Where equal weights or the holdings are the optimum, the margin leaves the line just short.
  const auto consider = [&](const Position& other) {
    if (other.risk <= limit_ && objective(other.weights) > objective(found.weights)) found = other;
  };
  consider(even_);
  if (held_) consider(*held_);
  return found;
}

}  // namespace nestgrad
