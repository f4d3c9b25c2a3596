#include "nn/thin_convolutions.h"

#include <algorithm>
#include <array>

#include "nn/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/thin_convolutions.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "nn/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

constexpr int kWindow = Architecture::kPooledWindow;

HWY_INLINE V at(const float* vectors, Index i) { return hn::Load(kD, vectors + i * kLanes); }
HWY_INLINE void put(float* vectors, Index i, V value) {
  hn::Store(value, kD, vectors + i * kLanes);
}

HWY_INLINE float* plane_pixel(const PooledWork& work, Index channel, Index y, Index x) {
  return work.planes + ((channel * work.padded_height() + y) * work.padded_width() + x) * kLanes;
}

HWY_INLINE float* spread_line(const PooledWork& work, Index filter, Index y) {
  return work.spread + (filter * 2 * work.plan.out.height + y) * 2 * work.plan.out.width * kLanes;
}

/// Lanes past the last example hold stale values, which must count as zero.
HWY_INLINE auto live_lanes(const PooledWork& work, Index group) {
  return hn::FirstN(kD, std::min(kLanes, work.inputs.columns - group));
}

HWY_INLINE void clear_planes(const PooledWork& work) {
  std::fill(work.planes, plane_pixel(work, work.plan.in.channels, 0, 0), 0.0F);
}

void fill_planes(const PooledWork& work, Index group) {
  const auto [height, width, channels] = work.plan.in;
  const Index padding = work.plan.padding;
  const auto live = live_lanes(work, group);
  const ConstMatrix inputs = work.inputs;
  for (Index c = 0; c < channels; ++c) {
    for (Index y = 0; y < height; ++y) {
      float* line = plane_pixel(work, c, y + padding, padding);
      for (Index x = 0; x < width; ++x) {
        const V value = hn::Load(kD, inputs[(y * width + x) * channels + c] + group);
        put(line, x, hn::IfThenElseZero(live, value));
      }
    }
  }
}

void empty_planes(const PooledWork& work, Index group, Matrix out) {
  const auto [height, width, channels] = work.plan.in;
  for (Index c = 0; c < channels; ++c) {
    for (Index y = 0; y < height; ++y) {
      const float* line = plane_pixel(work, c, y + work.plan.padding, work.plan.padding);
      for (Index x = 0; x < width; ++x) {
        hn::Store(at(line, x), kD, out[(y * width + x) * channels + c] + group);
      }
    }
  }
}

/// The first of equals wins. NaN passes, so that divergence shows.
HWY_INLINE void pool(const Vectors<4>& pixels, float bias, float* output, float* winner) {
  V largest = pixels[0], which = hn::Zero(kD);
  for (int k = 1; k < 4; ++k) {
    const auto larger = hn::Gt(pixels[k], largest);
    largest = hn::IfThenElse(larger, pixels[k], largest);
    which = hn::IfThenElse(larger, hn::Set(kD, static_cast<float>(k)), which);
  }
  largest = hn::Add(largest, hn::Set(kD, bias));
  const auto off = hn::Le(largest, hn::Zero(kD));
  hn::Store(hn::IfThenZeroElse(off, largest), kD, output);
  hn::Store(hn::IfThenElse(off, hn::Set(kD, -1), which), kD, winner);
}

/// The output at (y, x), for kFilters filters from `filter` on.
template <int kFilters>
HWY_NOINLINE void forward_tile(const PooledWork& work, Index group, Index y, Index x,
                               Index filter) {
  const Index width = work.padded_width(), column_step = work.weight(0, 1, 0, 0);
  std::array<Vectors<4>, kFilters> sums;
  for (auto& pixels : sums) {
    for (V& sum : pixels) sum = hn::Zero(kD);
  }
  for (Index c = 0; c < work.plan.in.channels; ++c) {
    const float* line = plane_pixel(work, c, 2 * y, 2 * x);
    const float* weights = work.filters + work.weight(0, 0, c, filter);
#pragma GCC unroll 1
    for (int row = 0; row < kWindow; ++row, line += width * kLanes) {
#pragma GCC unroll 5
      for (int column = 0; column < kWindow; ++column, weights += column_step) {
        const Vectors<4> in{at(line, column), at(line, column + 1), at(line, width + column),
                            at(line, width + column + 1)};
        for (int f = 0; f < kFilters; ++f) {
          const V weight = hn::Set(kD, weights[f]);
          for (int k = 0; k < 4; ++k) sums[f][k] = hn::MulAdd(weight, in[k], sums[f][k]);
        }
      }
    }
  }
  const Index first = (y * work.plan.out.width + x) * work.plan.out.channels + filter;
  const float* biases = work.filters + work.plan.weights + filter;
  const Matrix outputs = work.outputs, winners = work.winners;
#pragma GCC unroll 8
  for (int f = 0; f < kFilters; ++f) {
    pool(sums[f], biases[f], outputs[first + f] + group, winners[first + f] + group);
  }
}

void forward_pass(const PooledWork& work) {
  const auto [height, width, filters] = work.plan.out;
  clear_planes(work);
  for (Index group = 0; group < work.inputs.columns; group += kLanes) {
    fill_planes(work, group);
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        Index f = 0;
        if constexpr (kManyRegisters) {
          for (; f + 6 <= filters; f += 6) forward_tile<6>(work, group, y, x, f);
          for (; f + 4 <= filters; f += 4) forward_tile<4>(work, group, y, x, f);
        }
        for (; f + 2 <= filters; f += 2) forward_tile<2>(work, group, y, x, f);
        if (f < filters) forward_tile<1>(work, group, y, x, f);
      }
    }
  }
}

/// Gives each derivative to the pixel that won its pool, and to its filter's bias.
void spread_deltas(const PooledWork& work, Index group, ConstMatrix deltas) {
  const auto [height, width, filters] = work.plan.out;
  const auto live = live_lanes(work, group);
  const ConstMatrix winners = work.winners;
  for (Index f = 0; f < filters; ++f) {
    float* bias_sum = work.partial_sums + (work.plan.weights + f) * kMaxLanes;
    V total = at(bias_sum, 0);
    for (Index y = 0; y < height; ++y) {
      float* lines = spread_line(work, f, 2 * y);
      for (Index x = 0; x < width; ++x) {
        const Index output = (y * width + x) * filters + f;
        const V winner = hn::Load(kD, winners[output] + group);
        const V delta = hn::IfThenElseZero(hn::And(live, hn::Ge(winner, hn::Zero(kD))),
                                           hn::Load(kD, deltas[output] + group));
        total = hn::Add(total, delta);
        for (int k = 0; k < 4; ++k) {
          put(lines, k / 2 * 2 * width + 2 * x + k % 2,
              hn::IfThenElseZero(hn::Eq(winner, hn::Set(kD, static_cast<float>(k))), delta));
        }
      }
    }
    put(bias_sum, 0, total);
  }
}

/// The derivatives in one row of the weights, for one channel and kFilters filters.
template <int kFilters>
HWY_NOINLINE void filter_tile(const PooledWork& work, Index filter, Index channel, Index row) {
  const Index height = 2 * work.plan.out.height, width = 2 * work.plan.out.width;
  float* stored = work.partial_sums + work.weight(row, 0, channel, filter) * kMaxLanes;
  const Index column_step = work.weight(0, 1, 0, 0);
  std::array<Vectors<kWindow>, kFilters> sums;
  for (auto& columns : sums) {
    for (V& sum : columns) sum = hn::Zero(kD);
  }
  for (Index y = 0; y < height; ++y) {
    const float *line = plane_pixel(work, channel, y + row, 0),
                *deltas = spread_line(work, filter, y);
#pragma GCC unroll 1
    for (Index x = 0; x < width; ++x) {
      Vectors<kFilters> delta;
      for (int f = 0; f < kFilters; ++f) delta[f] = at(deltas, f * height * width + x);
      for (int k = 0; k < kWindow; ++k) {
        const V in = at(line, x + k);
        for (int f = 0; f < kFilters; ++f) sums[f][k] = hn::MulAdd(delta[f], in, sums[f][k]);
      }
    }
  }
#pragma GCC unroll 8
  for (int f = 0; f < kFilters; ++f) {
#pragma GCC unroll 8
    for (int k = 0; k < kWindow; ++k) {
      float* sum = stored + (k * column_step + f) * kMaxLanes;
      put(sum, 0, hn::Add(at(sum, 0), sums[f][k]));
    }
  }
}

/// Returns the first filter that it left.
template <int kFilters>
Index add_filter_strips(const PooledWork& work, Index filter) {
  for (; filter + kFilters <= work.plan.out.channels; filter += kFilters) {
    for (Index c = 0; c < work.plan.in.channels; ++c) {
      for (Index row = 0; row < kWindow; ++row) filter_tile<kFilters>(work, filter, c, row);
    }
  }
  return filter;
}

/// Adds, to line y of a plane, what it gets from kPixels columns of derivatives from x on. So
/// unlike a convolution of padded derivatives, it multiplies no zeros.
template <int kPixels>
HWY_NOINLINE void input_tile(const PooledWork& work, Index channel, Index y, Index x) {
  const Index height = 2 * work.plan.out.height, width = 2 * work.plan.out.width;
  const Index filters = work.plan.out.channels, column_step = work.weight(0, 1, 0, 0);
  Vectors<kPixels + kWindow - 1> sums;
#pragma GCC unroll 16
  for (V& sum : sums) sum = hn::Zero(kD);
  for (Index row = std::max<Index>(0, y - height + 1); row < kWindow && row <= y; ++row) {
    const float* weights = work.filters + work.weight(row, 0, channel, 0);
    const float* deltas = spread_line(work, 0, y - row) + x * kLanes;
    for (Index f = 0; f < filters; ++f, deltas += height * width * kLanes) {
      Vectors<kWindow> weight;
      for (int k = 0; k < kWindow; ++k) weight[k] = hn::Set(kD, weights[k * column_step + f]);
#pragma GCC unroll 16
      for (int i = 0; i < kPixels; ++i) {
        const V delta = at(deltas, i);
        for (int k = 0; k < kWindow; ++k) sums[i + k] = hn::MulAdd(weight[k], delta, sums[i + k]);
      }
    }
  }
  float* line = plane_pixel(work, channel, y, x);
#pragma GCC unroll 16
  for (int i = 0; i < kPixels + kWindow - 1; ++i) put(line, i, hn::Add(at(line, i), sums[i]));
}

void add_input_derivatives(const PooledWork& work) {
  constexpr int kPixels = kManyRegisters ? 10 : 6;
  const Index width = 2 * work.plan.out.width;
  for (Index y = work.plan.padding; y < work.plan.padding + work.plan.in.height; ++y) {
    for (Index c = 0; c < work.plan.in.channels; ++c) {
      Index x = 0;
      for (; x + kPixels <= width; x += kPixels) input_tile<kPixels>(work, c, y, x);
      for (; x + 4 <= width; x += 4) input_tile<4>(work, c, y, x);
      if (x < width) input_tile<2>(work, c, y, x);
    }
  }
}

void backward_pass(const PooledWork& work, ConstMatrix deltas, Matrix below) {
  for (Index group = 0; group < work.inputs.columns; group += kLanes) {
    if (work.plan.padding > 0 && (group == 0 || below.data != nullptr)) clear_planes(work);
    fill_planes(work, group);
    spread_deltas(work, group, deltas);
    Index filter = 0;
    if constexpr (kManyRegisters) {
      filter = work.plan.out.channels % 4 == 0 ? add_filter_strips<4>(work, 0)
                                               : add_filter_strips<3>(work, 0);
    }
    add_filter_strips<1>(work, add_filter_strips<2>(work, filter));
    if (below.data == nullptr) continue;
    clear_planes(work);
    add_input_derivatives(work);
    empty_planes(work, group, below);
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(forward_pass);
HWY_EXPORT(backward_pass);

void convolve_and_pool(const PooledWork& work) { HWY_DYNAMIC_DISPATCH(forward_pass)(work); }

void add_pooled_derivatives(const PooledWork& work, ConstMatrix deltas, Matrix below) {
  HWY_DYNAMIC_DISPATCH(backward_pass)(work, deltas, below);
}

}  // namespace nestgrad
#endif
