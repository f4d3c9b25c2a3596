#pragma once

#include "nn/matrix.h"

// The kernels of batch norm. A matrix has a row for each pixel, and a column for each channel.

namespace nestgrad {

/// y = (x - mean) scale + shift, channel by channel, and then a ReLU if there is one.
struct ChannelMap {
  const float* means;
  const float* scales = nullptr;
  const float* shifts = nullptr;
  bool relu = false;
};

/// Of a quantity, and of that quantity times x - mean, for each channel.
struct ChannelSums {
  float* plain;
  float* weighted;
};

/// The quantity is x - mean itself. Only the map's means are used.
void add_moments(ChannelSums sums, ConstMatrix x, ChannelMap map);
void apply_map(Matrix y, ConstMatrix x, ChannelMap map);
/// The quantity is the derivative in y, where the ReLU lets it pass.
void add_map_slopes(ChannelSums sums, Matrix deltas, ConstMatrix x, ChannelMap map);
/// With d that derivative: deltas = scale (d - plain - weighted (x - mean)).
void pass_through_map(Matrix deltas, ConstMatrix x, ChannelMap map, ChannelSums taken);

}  // namespace nestgrad
