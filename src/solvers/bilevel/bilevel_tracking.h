#pragma once

#include <memory>

#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/bilevel/curvature.h"

namespace nestgrad {

struct TrackingOptions {
  enum class Batches { kSeparate, kShared };

  BilevelOptions common = {};
  Schedule lambda = 0.05;
  Schedule eta = 0.9;
  double radius = 100;
  Batches batches = Batches::kSeparate;

  void declare(Options& option);
};

/// The step that FdeHBO, FMBO and SOBA share.
template <class T>
std::unique_ptr<Solver<T>> make_bilevel_tracking(BilevelProblem<T>& problem,
                                                 const TrackingOptions& options,
                                                 Curvature<T> curvature);

}  // namespace nestgrad
