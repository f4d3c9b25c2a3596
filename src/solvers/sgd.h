#pragma once

#include <functional>

#include "solvers/solver.h"

namespace nestgrad {

/// min over x of E loss(x; row) + weight_decay / 2 |x|^2.
struct Objective {
  Index size = 0;
  Population rows;
  double weight_decay = 0;
  std::function<void(View<float> x)> initialize;
  /// Adds `weight` times the sum of the loss's gradients over a batch.
  std::function<void(const Batch&, float weight, ConstView<float> x, View<float> sum)> gradient;
};

struct SgdOptions {
  Schedule rate = 0.1;
  Index batch = 128;

  void declare(Options& option);
};

/// Plain stochastic gradient descent with averaged iterates, for warm starts and baselines.
std::unique_ptr<Solver<float>> make_sgd(Objective objective, const SgdOptions& options);

}  // namespace nestgrad
