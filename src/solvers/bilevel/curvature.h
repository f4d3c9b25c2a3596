#pragma once

#include <array>

#include "config/options.h"
#include "nestgrad/problem/bilevel.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// Adds the minibatch means of Jv to `sum.x` and of Hv to `sum.y`, at two weighted points, in the
/// manner of step/means.h. The second point is not evaluated if its weight is 0.
template <class T>
using Curvature =
    std::function<void(StepContext&, const Batch&, const std::array<DirectedPoint<T>, 2>& points,
                       const Gradient<T>& sum)>;

struct DifferenceOptions {
  Schedule delta = 0.01;
  bool relative = true;

  void declare(Options& option);
};

/// Approximates (Jv, Hv) by [grad g(x, y + delta v) - grad g(x, y - delta v)] / (2 delta), with
/// both gradients on the same minibatch.
template <class T>
Curvature<T> central_difference(BilevelProblem<T>& problem, const DifferenceOptions& options);

/// Returns the exact products if the problem has them, and otherwise a central difference with the
/// default options.
template <class T>
Curvature<T> best_curvature(BilevelProblem<T>& problem);

}  // namespace nestgrad
