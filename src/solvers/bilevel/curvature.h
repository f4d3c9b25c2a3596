#pragma once

#include "config/options.h"
#include "nestgrad/problem/bilevel.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// Adds the weighted means of (Jv, Hv) at a new and an old point. An old weight of 0 costs nothing.
template <class T>
using Curvature = std::function<void(StepContext&, const Batch&, const DirectedPoint<T>& now,
                                     const DirectedPoint<T>& old, const Gradient<T>& sum)>;

struct DifferenceOptions {
  Schedule delta = 0.01;
  bool relative = true;

  void declare(Options& option);
};

/// [grad g(x, y + delta v) - grad g(x, y - delta v)] / (2 delta), on one batch.
template <class T>
Curvature<T> central_difference(BilevelProblem<T>& problem, const DifferenceOptions& options);

/// The exact products if the problem has them, and otherwise that difference.
template <class T>
Curvature<T> best_curvature(BilevelProblem<T>& problem);

}  // namespace nestgrad
