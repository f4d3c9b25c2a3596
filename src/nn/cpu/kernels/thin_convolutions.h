#pragma once

#include "nn/architecture.h"
#include "nn/matrix.h"

// The kernels of a pooled convolution. With so few channels, vectors run across the examples, a
// group at a time. A group's images are first copied to planes: channel by channel, padded, with a
// vector for each pixel. Along a line, a pool's two pixels come from six products in place of ten,
// by Winograd's F(2, 5). That leaves, at each of its points, plain convolutions down a column.

namespace nestgrad {

/// All that the kernels need of one pass. The matrices have a column for each example.
struct PooledWork {
  static constexpr Index kPoints = 6;

  const LayerPlan& plan;
  /// With a point in place of each column.
  const float* filters;
  const float* biases;
  ConstMatrix inputs;
  Matrix outputs;
  /// For each output, which of its four pixels was largest, or -1 if none was positive.
  Matrix winners;
  /// Of the inputs, and of their derivatives.
  float* planes;
  float* slopes;
  /// For one column of pools, at each point: the planes' columns, and the filters' outputs.
  float* inputs_at_points;
  float* outputs_at_points;
  /// A vector for each entry of `filters` and then of `biases`, whose lanes sum to its derivative.
  float* partial_sums;

  Index padded_height() const { return plan.in.height + 2 * plan.padding; }
  Index padded_width() const { return plan.in.width + 2 * plan.padding; }
  /// A position in `filters`.
  Index weight(Index row, Index point, Index input, Index output) const {
    return ((row * kPoints + point) * plan.in.channels + input) * plan.out.channels + output;
  }
};

/// Sets the outputs and the winners.
void convolve_and_pool(const PooledWork& work);
/// Adds to the partial sums, and sets the derivatives in the inputs unless `below` is empty.
void add_pooled_derivatives(const PooledWork& work, ConstMatrix deltas, Matrix below);

}  // namespace nestgrad
