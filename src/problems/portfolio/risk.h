#pragma once

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// A convex measure of risk that has the returns' own units.
struct Risk {
  enum class Kind { kCvar, kDeviation, kMoment };

  Kind kind = Kind::kCvar;
  /// CVaR is the mean loss over the worst 1 - level of the periods.
  double level = 0.95;
  /// A moment's risk is (E |return - mean|^order)^(1 / order).
  double order = 4;

  double power() const { return kind == Kind::kDeviation ? 2 : order; }
  /// The exact risk of a portfolio's return in each period.
  double operator()(const Vector<double>& returns) const;
  /// The loss at which CVaR's tail begins.
  double threshold(const Vector<double>& returns) const;
};

}  // namespace nestgrad
