#include "nn/matrix_operations.h"

#include <algorithm>

#include "nn/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/matrix_operations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, kMaxLanes> kWide;
constexpr hn::CappedTag<float, 1> kSingle;
constexpr Index kLanes = hn::MaxLanes(kWide);

/// target = Function::of(target, other), entry by entry.
template <class Function>
HWY_INLINE void combine(Matrix target, ConstMatrix other) {
  for (Index i = 0; i < target.rows; ++i) {
    float* out = target[i];
    const float* in = other[i];
    Index j = 0;
    for (; j + kLanes <= target.columns; j += kLanes) {
      hn::StoreU(Function::of(kWide, hn::LoadU(kWide, out + j), hn::LoadU(kWide, in + j)), kWide,
                 out + j);
    }
    for (; j < target.columns; ++j) {
      hn::StoreU(Function::of(kSingle, hn::LoadU(kSingle, out + j), hn::LoadU(kSingle, in + j)),
                 kSingle, out + j);
    }
  }
}

struct Sum {
  template <class D, class V>
  static HWY_INLINE V of(D /*d*/, V a, V b) {
    return hn::Add(a, b);
  }
};

/// NaN passes, so that divergence shows.
struct Gated {
  template <class D, class V>
  static HWY_INLINE V of(D d, V value, V gate) {
    return hn::IfThenZeroElse(hn::Le(gate, hn::Zero(d)), value);
  }
};

struct RectifiedSum {
  template <class D, class V>
  static HWY_INLINE V of(D d, V a, V b) {
    return Gated::of(d, hn::Add(a, b), hn::Add(a, b));
  }
};

void sum_of(Matrix sum, ConstMatrix other) { combine<Sum>(sum, other); }
void gated(Matrix values, ConstMatrix gate) { combine<Gated>(values, gate); }
void rectified_sum(Matrix values, ConstMatrix other) { combine<RectifiedSum>(values, other); }

void row_sums(float* sums, ConstMatrix matrix) {
  for (Index i = 0; i < matrix.rows; ++i) {
    auto lanes = hn::Zero(kWide);
    Index j = 0;
    for (; j + kLanes <= matrix.columns; j += kLanes) {
      lanes = hn::Add(lanes, hn::LoadU(kWide, matrix[i] + j));
    }
    float total = hn::GetLane(hn::SumOfLanes(kWide, lanes));
    for (; j < matrix.columns; ++j) total += matrix[i][j];
    sums[i] += total;
  }
}

/// The 4 x 4 entries of `in` from (i, j) on.
HWY_INLINE void transpose_square(Matrix out, ConstMatrix in, Index i, Index j) {
#if HWY_TARGET == HWY_SCALAR
  for (Index k = 0; k < 16; ++k) out[j + k % 4][i + k / 4] = in[i + k / 4][j + k % 4];
#else
  constexpr hn::FixedTag<float, 4> kFour;
  const auto a = hn::LoadU(kFour, in[i] + j), b = hn::LoadU(kFour, in[i + 1] + j);
  const auto c = hn::LoadU(kFour, in[i + 2] + j), d = hn::LoadU(kFour, in[i + 3] + j);
  const auto low_ac = hn::InterleaveLower(kFour, a, c), high_ac = hn::InterleaveUpper(kFour, a, c);
  const auto low_bd = hn::InterleaveLower(kFour, b, d), high_bd = hn::InterleaveUpper(kFour, b, d);
  hn::StoreU(hn::InterleaveLower(kFour, low_ac, low_bd), kFour, out[j] + i);
  hn::StoreU(hn::InterleaveUpper(kFour, low_ac, low_bd), kFour, out[j + 1] + i);
  hn::StoreU(hn::InterleaveLower(kFour, high_ac, high_bd), kFour, out[j + 2] + i);
  hn::StoreU(hn::InterleaveUpper(kFour, high_ac, high_bd), kFour, out[j + 3] + i);
#endif
}

/// Goes down in bands of 16 rows, so that each cache line of `out` is written at one time.
void transposed(Matrix out, ConstMatrix in) {
  const Index rows = in.rows / 4 * 4, columns = in.columns / 4 * 4;
  for (Index band = 0; band < rows; band += 16) {
    for (Index j = 0; j < columns; j += 4) {
      for (Index i = band; i < std::min(band + 16, rows); i += 4) transpose_square(out, in, i, j);
    }
  }
  for (Index i = 0; i < in.rows; ++i) {
    for (Index j = i < rows ? columns : 0; j < in.columns; ++j) out[j][i] = in[i][j];
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(sum_of);
HWY_EXPORT(gated);
HWY_EXPORT(rectified_sum);
HWY_EXPORT(row_sums);
HWY_EXPORT(transposed);

void copy(Matrix out, ConstMatrix in) {
  for (Index i = 0; i < in.rows; ++i) std::copy_n(in[i], in.columns, out[i]);
}

void fill_rows(Matrix matrix, const float* values) {
  for (Index i = 0; i < matrix.rows; ++i) {
    std::fill_n(matrix[i], matrix.columns, values != nullptr ? values[i] : 0.0F);
  }
}

void transpose(Matrix out, ConstMatrix in) { HWY_DYNAMIC_DISPATCH(transposed)(out, in); }
void add(Matrix sum, ConstMatrix other) { HWY_DYNAMIC_DISPATCH(sum_of)(sum, other); }
void add_row_sums(float* sums, ConstMatrix matrix) { HWY_DYNAMIC_DISPATCH(row_sums)(sums, matrix); }

void pass_where_active(Matrix values, ConstMatrix gate) {
  HWY_DYNAMIC_DISPATCH(gated)(values, gate);
}

void add_and_rectify(Matrix values, ConstMatrix other) {
  HWY_DYNAMIC_DISPATCH(rectified_sum)(values, other);
}

}  // namespace nestgrad
#endif
