#pragma once

#include "nn/architecture.h"
#include "nn/matrix.h"

// The kernels of a pooled convolution. With so few channels, vectors run across the examples, a
// group at a time. A group's images are first copied to planes: channel by channel, padded, with a
// vector for each pixel.

namespace nestgrad {

/// All that the kernels need of one pass. The matrices have a column for each example.
struct PooledWork {
  const LayerPlan& plan;
  const float* filters;
  ConstMatrix inputs;
  Matrix outputs;
  /// For each output, which of its four pixels was largest, or -1 if none was positive.
  Matrix winners;
  /// Planes: of the inputs, and later of their derivatives; and of the derivatives before the pool.
  float* planes;
  float* spread;
  /// A vector for each parameter, whose lanes sum to its derivative.
  float* partial_sums;

  Index padded_height() const { return plan.in.height + 2 * plan.padding; }
  Index padded_width() const { return plan.in.width + 2 * plan.padding; }
  /// The position of a filter's weight.
  Index weight(Index row, Index column, Index input, Index output) const {
    return ((row * plan.window + column) * plan.in.channels + input) * plan.out.channels + output;
  }
};

/// Sets the outputs and the winners.
void convolve_and_pool(const PooledWork& work);
/// Adds to the partial sums, and sets the derivatives in the inputs unless `below` is empty.
void add_pooled_derivatives(const PooledWork& work, ConstMatrix deltas, Matrix below);

}  // namespace nestgrad
