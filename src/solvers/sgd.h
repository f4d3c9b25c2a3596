#pragma once

#include <functional>

#include "solvers/solver.h"
#include "solvers/step/descent.h"

namespace nestgrad {

/// min over x of E loss(x; row) + weight_decay / 2 |x|^2.
struct Objective {
  Index size = 0;
  Population rows;
  /// Ranks take whole chunks of this many slots.
  Index chunk = 1;
  double weight_decay = 0;
  std::function<void(View<float> x)> initialize;
  /// Adds `weight` times the sum of the loss's gradients over a batch.
  std::function<void(const Batch&, float weight, ConstView<float> x, View<float> sum)> gradient;
  /// Optional: as Sampler::pick.
  std::function<Index(Random)> pick = {};
};

struct SgdOptions {
  Schedule rate = 0.1;
  Index batch = 128;
  StepScaling scaling = StepScaling::kNone;

  void declare(Options& option);
};

/// Stochastic gradient descent with averaged iterates, for warm starts and baselines.
std::unique_ptr<Solver<float>> make_sgd(Objective objective, const SgdOptions& options);

}  // namespace nestgrad
