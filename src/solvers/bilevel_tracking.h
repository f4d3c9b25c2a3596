#pragma once

#include <memory>

#include "nestgrad/problem/bilevel.h"
#include "solvers/scaling.h"
#include "solvers/solver.h"

namespace nestgrad {

struct TrackingOptions {
  enum class Batches { kSeparate, kShared };

  Schedule alpha = 0.01;
  Schedule beta = 0.1;
  Schedule lambda = 0.05;
  Schedule eta = 0.9;
  double radius = 100;
  Index batch = 100;
  Batches batches = Batches::kSeparate;
  StepScaling scaling = StepScaling::kNone;

  void declare(Options& option);
};

/// Adds the weighted means of (Jv, Hv) at a new and an old point.
template <class T>
using Curvature = std::function<void(Step&, const Batch&, const DirectedPoint<T>& now,
                                     const DirectedPoint<T>& old, const Gradient<T>& sum)>;

/// The step that FdeHBO and FMBO share. They differ only in `curvature`.
template <class T>
std::unique_ptr<Solver<T>> make_bilevel_tracking(BilevelProblem<T>& problem,
                                                 const TrackingOptions& options,
                                                 Curvature<T> curvature);

}  // namespace nestgrad
