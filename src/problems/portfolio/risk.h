#pragma once

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// A convex measure of a portfolio's risk, in the same units as the returns.
struct Risk {
  enum class Kind { kCvar, kDeviation, kMoment };

  Kind kind = Kind::kCvar;
  /// The conditional value at risk (CVaR) is the mean loss over the worst 1 - level of the periods.
  double level = 0.95;
  /// A moment's risk is (E |return - mean|^order)^(1 / order).
  double order = 4;

  double power() const { return kind == Kind::kDeviation ? 2 : order; }
  /// Returns the exact risk of a portfolio, given its return in each period.
  double operator()(const Vector<double>& returns) const;
  /// Returns the loss at which the tail of CVaR begins, which is the value at risk.
  double threshold(const Vector<double>& returns) const;
  /// Returns each period's share in the risk, up to a constant. To first order, the risk has the
  /// standard error of their mean.
  Vector<double> influence(const Vector<double>& returns) const;
  /// The fewest periods from which the risk is worth estimating. They put two in the tail of CVaR.
  Index fewest_periods() const;
};

}  // namespace nestgrad
