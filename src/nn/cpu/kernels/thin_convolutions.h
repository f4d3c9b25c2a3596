#pragma once

#include "nestgrad/nn/matrix.h"
#include "nn/architecture.h"

// The kernels of a pooled convolution: a 5 x 5 convolution, a ReLU and a 2 x 2 max pool.
//
// These layers have too few channels to fill a vector, so each lane of a vector holds a different
// example, and the examples are processed one vector-wide group at a time. A group's images are
// first copied to "planes": one padded image for each channel, with a vector for each pixel.
//
// In the horizontal direction, Winograd's F(2, 5) computes the two pixels of a pool with six
// multiplications instead of ten, one at each of six interpolation points. What remains at each
// point is an ordinary one-dimensional convolution down a column.

namespace nestgrad {

/// The arguments and the work space of these kernels for one pass. Each matrix has a column for
/// each example.
struct PooledWork {
  static constexpr Index kPoints = 6;

  const LayerPlan& plan;
  /// The transformed filters, in which the six points replace the five columns. See `weight`.
  const float* filters;
  const float* biases;
  ConstMatrix inputs;
  Matrix outputs;
  /// For each output, the index of the largest of its four pixels, or -1 if the ReLU is inactive.
  Matrix argmax;
  /// The planes of the inputs, and the planes of the derivatives with respect to the inputs.
  float* planes;
  float* delta_planes;
  /// For the current column of pooled outputs, the transformed input columns and the filters'
  /// results, at each point.
  float* inputs_at_points;
  float* outputs_at_points;
  /// A vector for each entry of `filters`, and then for each of `biases`. The sum of a vector's
  /// lanes is the derivative with respect to that entry.
  float* partial_sums;

  Index padded_height() const { return plan.in.height + 2 * plan.padding; }
  Index padded_width() const { return plan.in.width + 2 * plan.padding; }
  /// Returns the index of a transformed weight in `filters`.
  Index weight(Index row, Index point, Index input, Index output) const {
    return ((row * kPoints + point) * plan.in.channels + input) * plan.out.channels + output;
  }
};

/// The forward pass. It sets `outputs` and `argmax`.
void convolve_and_pool(const PooledWork& work);
/// The backward pass. It adds to `partial_sums`, and sets `input_deltas` unless that is empty.
void add_pooled_derivatives(const PooledWork& work, ConstMatrix deltas, Matrix input_deltas);

}  // namespace nestgrad
