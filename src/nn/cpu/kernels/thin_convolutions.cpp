#include "nn/cpu/kernels/thin_convolutions.h"

#include <algorithm>
#include <array>

#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/thin_convolutions.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/winograd_points.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

constexpr int kWindow = Architecture::kPooledWindow;
constexpr int kPoints = PooledWork::kPoints;

HWY_INLINE V at(const float* vectors, Index i) { return hn::Load(kD, vectors + i * kLanes); }
HWY_INLINE void put(float* vectors, Index i, V value) {
  hn::Store(value, kD, vectors + i * kLanes);
}

/// Returns the offset of a pixel's vector from the start of the planes.
HWY_INLINE Index pixel(const PooledWork& work, Index channel, Index y, Index x) {
  return ((channel * work.padded_height() + y) * work.padded_width() + x) * kLanes;
}

HWY_INLINE float* input_column(const PooledWork& work, Index point, Index channel) {
  return work.inputs_at_points +
         (point * work.plan.in.channels + channel) * work.padded_height() * kLanes;
}

HWY_INLINE float* output_column(const PooledWork& work, Index point, Index filter) {
  return work.outputs_at_points + (filter * kPoints + point) * 2 * work.plan.out.height * kLanes;
}

/// Returns the mask of the lanes that hold examples. The lanes after the last example hold stale
/// values, which must be treated as zero.
HWY_INLINE auto live_lanes(const PooledWork& work, Index group) {
  return hn::FirstN(kD, std::min(kLanes, work.inputs.columns - group));
}

HWY_INLINE void clear_planes(const PooledWork& work, float* planes) {
  std::fill_n(planes, pixel(work, work.plan.in.channels, 0, 0), 0.0F);
}

/// Copies the inputs of the examples that start at `group` into the planes.
void fill_planes(const PooledWork& work, Index group) {
  const auto [height, width, channels] = work.plan.in;
  const Index padding = work.plan.padding;
  const auto live = live_lanes(work, group);
  const ConstMatrix inputs = work.inputs;
  for (Index c = 0; c < channels; ++c) {
    for (Index y = 0; y < height; ++y) {
      float* line = work.planes + pixel(work, c, y + padding, padding);
      for (Index x = 0; x < width; ++x) {
        const V value = hn::Load(kD, inputs[(y * width + x) * channels + c] + group);
        put(line, x, hn::IfThenElseZero(live, value));
      }
    }
  }
}

void copy_from_delta_planes(const PooledWork& work, Index group, Matrix out) {
  const auto [height, width, channels] = work.plan.in;
  for (Index c = 0; c < channels; ++c) {
    for (Index y = 0; y < height; ++y) {
      const float* line =
          work.delta_planes + pixel(work, c, y + work.plan.padding, work.plan.padding);
      for (Index x = 0; x < width; ++x) {
        hn::Store(at(line, x), kD, out[(y * width + x) * channels + c] + group);
      }
    }
  }
}

/// Takes the maximum of four pixels, adds the bias and applies the ReLU. In a tie, the first pixel
/// is chosen. The ReLU lets NaN through, so that divergence stays visible.
HWY_INLINE void pool(const Vectors<4>& pixels, float bias, float* output, float* largest_pixel) {
  V largest = pixels[0], which = hn::Zero(kD);
  for (int k = 1; k < 4; ++k) {
    const auto larger = hn::Gt(pixels[k], largest);
    largest = hn::IfThenElse(larger, pixels[k], largest);
    which = hn::IfThenElse(larger, hn::Set(kD, static_cast<float>(k)), which);
  }
  largest = hn::Add(largest, hn::Set(kD, bias));
  const auto off = hn::Le(largest, hn::Zero(kD));
  hn::Store(hn::IfThenZeroElse(off, largest), kD, output);
  hn::Store(hn::IfThenElse(off, hn::Set(kD, -1), which), kD, largest_pixel);
}

/// Applies Winograd's input transform to the six columns of the planes on which column x of the
/// pooled outputs depends.
void inputs_to_points(const PooledWork& work, Index x) {
  const Index height = work.padded_height(), width = work.padded_width();
  const Index lines = work.plan.in.channels * height;
  const float* line = work.planes + 2 * x * kLanes;
  float* points = work.inputs_at_points;
  for (Index y = 0; y < lines; ++y, line += width * kLanes) {
    const Vectors<kPoints> values = Inputs::to_points(
        {at(line, 0), at(line, 1), at(line, 2), at(line, 3), at(line, 4), at(line, 5)});
    NESTGRAD_UNROLL
    for (int k = 0; k < kPoints; ++k) put(points, k * lines + y, values[k]);
  }
}

/// The adjoint of `inputs_to_points`. It adds to the delta planes.
void add_points_to_delta_planes(const PooledWork& work, Index x) {
  const Index width = work.padded_width(), lines = work.plan.in.channels * work.padded_height();
  float* line = work.delta_planes + 2 * x * kLanes;
  const float* points = work.inputs_at_points;
  for (Index y = 0; y < lines; ++y, line += width * kLanes) {
    Vectors<kPoints> values;
    NESTGRAD_UNROLL
    for (int k = 0; k < kPoints; ++k) values[k] = at(points, k * lines + y);
    values = Inputs::from_points(values);
    NESTGRAD_UNROLL
    for (int k = 0; k < kPoints; ++k) put(line, k, hn::Add(at(line, k), values[k]));
  }
}

/// Convolves down the columns at every point, for kRows outputs from row y on and kFilters filters
/// from `filter` on. The results are stored in the output columns of filters 0 to kFilters - 1.
template <int kFilters, int kRows>
HWY_NOINLINE void forward_tiles(const PooledWork& work, Index filter, Index y) {
  const Index row_step = work.weight(1, 0, 0, 0), filters = work.plan.out.channels;
  const Index channels = work.plan.in.channels, height = work.padded_height();
  const Index column_step = 2 * work.plan.out.height;
  const float *weights = work.filters + filter, *column = work.inputs_at_points + y * kLanes;
  float* out = work.outputs_at_points + y * kLanes;
  for (int point = 0; point < kPoints; ++point) {
    Vectors<kFilters * kRows> sums;
    NESTGRAD_UNROLL
    for (V& sum : sums) sum = hn::Zero(kD);
    for (Index c = 0; c < channels; ++c, weights += filters, column += height * kLanes) {
      Vectors<kFilters * kWindow> weight;
      NESTGRAD_UNROLL
      for (int k = 0; k < kFilters * kWindow; ++k) {
        weight[k] = hn::Set(kD, weights[k % kWindow * row_step + k / kWindow]);
      }
      NESTGRAD_UNROLL
      for (int i = 0; i < kRows + kWindow - 1; ++i) {
        const V in = in_register(at(column, i));
        NESTGRAD_UNROLL
        for (int k = 0; k < kFilters * kWindow; ++k) {
          if (const int row = i - k % kWindow; row >= 0 && row < kRows) {
            V& sum = sums[k / kWindow * kRows + row];
            sum = hn::MulAdd(weight[k], in, sum);
          }
        }
      }
    }
    NESTGRAD_UNROLL
    for (int k = 0; k < kFilters * kRows; ++k) {
      put(out, (k / kRows * kPoints + point) * column_step + k % kRows, sums[k]);
    }
  }
}

/// Applies Winograd's output transform to one filter's results, and pools them. `forward_tiles`
/// left those results in the output columns of filter `held`.
void pool_column(const PooledWork& work, Index group, Index x, Index filter, Index held) {
  const auto [height, width, filters] = work.plan.out;
  const float* columns = output_column(work, 0, held);
  const Matrix outputs = work.outputs, argmax = work.argmax;
  const float bias = work.biases[filter];
  for (Index y = 0; y < height; ++y) {
    Vectors<4> pixels;
    NESTGRAD_UNROLL
    for (int line = 0; line < 2; ++line) {
      Vectors<kPoints> m;
      NESTGRAD_UNROLL
      for (int k = 0; k < kPoints; ++k) m[k] = at(columns, 2 * (k * height + y) + line);
      const Pairs s = pairs_of(m);
      pixels[2 * line] = hn::Add(m[0], hn::Add(s.sum_p, s.sum_q));
      pixels[2 * line + 1] = plus(plus(m[5], kP, s.gap_p), kQ, s.gap_q);
    }
    const Index output = (y * width + x) * filters + filter;
    pool(pixels, bias, outputs[output] + group, argmax[output] + group);
  }
}

/// Computes column x of the pooled outputs, kFilters filters at a time from `filter` on. Returns
/// the first filter that remains.
template <int kFilters>
Index forward_filters(const PooledWork& work, Index group, Index x, Index filter) {
  const Index height = 2 * work.plan.out.height;
  for (; filter + kFilters <= work.plan.out.channels; filter += kFilters) {
    Index y = 0;
    for (; y + 10 <= height; y += 10) forward_tiles<kFilters, 10>(work, filter, y);
    for (; y + 8 <= height; y += 8) forward_tiles<kFilters, 8>(work, filter, y);
    for (; y < height; y += 2) forward_tiles<kFilters, 2>(work, filter, y);
    for (int f = 0; f < kFilters; ++f) pool_column(work, group, x, filter + f, f);
  }
  return filter;
}

void forward_pass(const PooledWork& work) {
  if (work.plan.padding > 0) clear_planes(work, work.planes);
  for (Index group = 0; group < work.inputs.columns; group += kLanes) {
    fill_planes(work, group);
    for (Index x = 0; x < work.plan.out.width; ++x) {
      inputs_to_points(work, x);
      Index filter = 0;
      if constexpr (kManyRegisters) filter = forward_filters<2>(work, group, x, 0);
      forward_filters<1>(work, group, x, filter);
    }
  }
}

/// Routes each delta of column x to the pixel that was the maximum of its pool, and applies the
/// adjoint of the output transform. It also adds the deltas to the sums for the biases.
void deltas_to_points(const PooledWork& work, Index group, Index x, ConstMatrix deltas) {
  const auto [height, width, filters] = work.plan.out;
  const auto live = live_lanes(work, group);
  const ConstMatrix argmax = work.argmax;
  for (Index f = 0; f < filters; ++f) {
    float* bias_sum = work.partial_sums + (work.weight(kWindow, 0, 0, 0) + f) * kMaxLanes;
    float* columns = output_column(work, 0, f);
    V total = at(bias_sum, 0);
    for (Index y = 0; y < height; ++y) {
      const Index output = (y * width + x) * filters + f;
      const V largest_pixel = hn::Load(kD, argmax[output] + group);
      const V delta = hn::IfThenElseZero(hn::And(live, hn::Ge(largest_pixel, hn::Zero(kD))),
                                         hn::Load(kD, deltas[output] + group));
      total = hn::Add(total, delta);
      NESTGRAD_UNROLL
      for (int line = 0; line < 2; ++line) {
        const V left = hn::IfThenElseZero(hn::Eq(largest_pixel, hn::Set(kD, 2.0F * line)), delta);
        const V right =
            hn::IfThenElseZero(hn::Eq(largest_pixel, hn::Set(kD, 2.0F * line + 1)), delta);
        const Vectors<kPoints> m = at_points(left, left, right, left, right, right);
        NESTGRAD_UNROLL
        for (int k = 0; k < kPoints; ++k) put(columns, 2 * (k * height + y) + line, m[k]);
      }
    }
    put(bias_sum, 0, total);
  }
}

/// Accumulates the gradient of the transformed weights at one point, kFilters filters at a time
/// from `filter` on. Returns the first filter that remains.
template <int kFilters>
HWY_NOINLINE Index add_filter_tiles(const PooledWork& work, Index point, Index filter) {
  const Index height = 2 * work.plan.out.height, row_step = work.weight(1, 0, 0, 0);
  for (; filter + kFilters <= work.plan.out.channels; filter += kFilters) {
    const float* deltas = output_column(work, point, filter);
    for (Index c = 0; c < work.plan.in.channels; ++c) {
      const float* column = input_column(work, point, c);
      float* stored = work.partial_sums + work.weight(0, point, c, filter) * kMaxLanes;
      const auto place = [&](int k) HWY_ATTR {
        return stored + (k % kWindow * row_step + k / kWindow) * kMaxLanes;
      };
      Vectors<kFilters * kWindow> sums;
      NESTGRAD_UNROLL
      for (int k = 0; k < kFilters * kWindow; ++k) sums[k] = at(place(k), 0);
#pragma GCC unroll 1
      for (Index y = 0; y < height; ++y) {
        Vectors<kFilters> delta;
        NESTGRAD_UNROLL
        for (int f = 0; f < kFilters; ++f) delta[f] = at(deltas, f * kPoints * height + y);
        NESTGRAD_UNROLL
        for (int row = 0; row < kWindow; ++row) {
          const V in = in_register(at(column, y + row));
          NESTGRAD_UNROLL
          for (int f = 0; f < kFilters; ++f) {
            sums[f * kWindow + row] = hn::MulAdd(delta[f], in, sums[f * kWindow + row]);
          }
        }
      }
      NESTGRAD_UNROLL
      for (int k = 0; k < kFilters * kWindow; ++k) put(place(k), 0, sums[k]);
    }
  }
  return filter;
}

/// Adds the contribution of kRows deltas, from row y on, to the derivatives of one input column.
/// Scattering from the deltas avoids the multiplications by zero that a convolution of padded
/// deltas would make.
template <int kRows>
HWY_NOINLINE void input_tile(const PooledWork& work, Index point, Index channel, Index y) {
  const Index filter_step = kPoints * 2 * work.plan.out.height, row_step = work.weight(1, 0, 0, 0);
  const float* weights = work.filters + work.weight(0, point, channel, 0);
  const float* deltas = output_column(work, point, 0) + y * kLanes;
  Vectors<kRows + kWindow - 1> sums;
  NESTGRAD_UNROLL
  for (V& sum : sums) sum = hn::Zero(kD);
  for (Index f = 0; f < work.plan.out.channels; ++f, deltas += filter_step * kLanes) {
    Vectors<kWindow> weight;
    NESTGRAD_UNROLL
    for (int k = 0; k < kWindow; ++k) weight[k] = hn::Set(kD, weights[k * row_step + f]);
    NESTGRAD_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const V delta = in_register(at(deltas, i));
      NESTGRAD_UNROLL
      for (int k = 0; k < kWindow; ++k) sums[i + k] = hn::MulAdd(weight[k], delta, sums[i + k]);
    }
  }
  float* column = input_column(work, point, channel) + y * kLanes;
  NESTGRAD_UNROLL
  for (int i = 0; i < kRows + kWindow - 1; ++i) put(column, i, hn::Add(at(column, i), sums[i]));
}

/// Computes the derivatives of the transformed inputs at one point. They overwrite those inputs.
void set_input_derivatives(const PooledWork& work, Index point) {
  constexpr int kRows = kManyRegisters ? 10 : 6;
  const Index height = 2 * work.plan.out.height;
  std::fill(input_column(work, point, 0), input_column(work, point + 1, 0), 0.0F);
  for (Index c = 0; c < work.plan.in.channels; ++c) {
    Index y = 0;
    for (; y + kRows <= height; y += kRows) input_tile<kRows>(work, point, c, y);
    for (; y + 4 <= height; y += 4) input_tile<4>(work, point, c, y);
    if (y < height) input_tile<2>(work, point, c, y);
  }
}

void backward_pass(const PooledWork& work, ConstMatrix deltas, Matrix input_deltas) {
  const bool wants_input_deltas = input_deltas.data != nullptr;
  if (work.plan.padding > 0) clear_planes(work, work.planes);
  for (Index group = 0; group < work.inputs.columns; group += kLanes) {
    fill_planes(work, group);
    if (wants_input_deltas) clear_planes(work, work.delta_planes);
    for (Index x = 0; x < work.plan.out.width; ++x) {
      inputs_to_points(work, x);
      deltas_to_points(work, group, x, deltas);
      for (Index point = 0; point < kPoints; ++point) {
        Index filter = 0;
        if constexpr (kManyRegisters) {
          filter = work.plan.out.channels % 4 == 0 ? add_filter_tiles<4>(work, point, 0)
                                                   : add_filter_tiles<3>(work, point, 0);
        }
        add_filter_tiles<1>(work, point, add_filter_tiles<2>(work, point, filter));
        if (wants_input_deltas) set_input_derivatives(work, point);
      }
      if (wants_input_deltas) add_points_to_delta_planes(work, x);
    }
    if (wants_input_deltas) copy_from_delta_planes(work, group, input_deltas);
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(forward_pass);
HWY_EXPORT(backward_pass);

void convolve_and_pool(const PooledWork& work) { HWY_DYNAMIC_DISPATCH(forward_pass)(work); }

void add_pooled_derivatives(const PooledWork& work, ConstMatrix deltas, Matrix input_deltas) {
  HWY_DYNAMIC_DISPATCH(backward_pass)(work, deltas, input_deltas);
}

}  // namespace nestgrad
#endif
