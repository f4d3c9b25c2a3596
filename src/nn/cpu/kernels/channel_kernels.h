#pragma once

#include "nestgrad/nn/matrix.h"

// The kernels of batch norm. Each matrix has a row for each pixel and a column for each channel.

namespace nestgrad {

/// The per-channel affine map y = (x - mean) * scale + shift, optionally followed by a ReLU.
struct ChannelMap {
  const float* means;
  const float* scales = nullptr;
  const float* shifts = nullptr;
  bool relu = false;
};

/// Two sums for each channel: `plain` is the sum of some quantity q over the pixels, and `weighted`
/// is the sum of q * (x - mean).
struct ChannelSums {
  float* plain;
  float* weighted;
};

/// Adds to the sums with q = x - mean, which gives the first two moments. Only the means of `map`
/// are used.
void add_moments(ChannelSums sums, ConstMatrix x, ChannelMap map);
void apply_map(Matrix y, ConstMatrix x, ChannelMap map);
/// Adds to the sums with q = d, where d is `deltas` with zeros wherever the ReLU is inactive. These
/// sums are the gradients of the shift and the scale.
void add_map_gradients(ChannelSums sums, Matrix deltas, ConstMatrix x, ChannelMap map);
/// Replaces `deltas` by scale * (d - plain - weighted * (x - mean)), with d as above, and `plain`
/// and `weighted` from `correction`.
void backpropagate_map(Matrix deltas, ConstMatrix x, ChannelMap map, ChannelSums correction);

}  // namespace nestgrad
