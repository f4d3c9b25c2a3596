#include "nn/cpu/kernels/product_kernels.h"
#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/row_dots.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

constexpr int kTileRows = 5;
constexpr int kTileColumns = kManyRegisters ? 4 : 2;

template <int kRows, int kColumns, class D>
HWY_INLINE void add_dots(D d, Vectors<kRows * kColumns, D>& sums, const float* a, Index a_stride,
                         const Vectors<kColumns, D>& right) {
  NESTGRAD_UNROLL
  for (int i = 0; i < kRows; ++i) {
    const auto left = in_register(hn::LoadU(d, a + i * a_stride));
    NESTGRAD_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      sums[i * kColumns + j] = hn::MulAdd(left, right[j], sums[i * kColumns + j]);
    }
  }
}

/// Computes kRows x kColumns tiles of c that start at `row`, from `column` on. Returns the first
/// column that remains.
template <int kRows, int kColumns, class D>
HWY_NOINLINE Index dot_tiles(D d, Matrix c, ConstMatrix a, ConstMatrix b, Index row, Index column) {
  constexpr Index kStep = kLanesOf<D>;
  for (; column + kColumns <= c.columns; column += kColumns) {
    Vectors<kRows * kColumns, D> sums;
    Vectors<kColumns, D> right;
    NESTGRAD_UNROLL
    for (auto& sum : sums) sum = hn::Zero(d);
    if (a.columns % kStep != 0) {
      const Index p = a.columns - kStep;
      NESTGRAD_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        right[j] =
            hn::IfThenZeroElse(repeated_lanes(d, a.columns), hn::LoadU(d, b[column + j] + p));
      }
      add_dots<kRows, kColumns>(d, sums, a[row] + p, a.stride, right);
    }
    for (Index p = 0; p + kStep <= a.columns; p += kStep) {
      NESTGRAD_UNROLL
      for (int j = 0; j < kColumns; ++j) right[j] = hn::LoadU(d, b[column + j] + p);
      add_dots<kRows, kColumns>(d, sums, a[row] + p, a.stride, right);
    }

    const auto totals = lane_sums(d, sums);
    std::array<float, totals.size() * kStep> dots;
    NESTGRAD_UNROLL
    for (std::size_t k = 0; k < totals.size(); ++k) hn::StoreU(totals[k], d, &dots[k * kStep]);
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < kColumns; ++j) c[row + i][column + j] += dots[i * kColumns + j];
    }
  }
  return column;
}

/// Computes kRows rows of c at a time, from `row` on. Returns the first row that remains.
template <int kRows, class D>
Index dot_strips(D d, Matrix c, ConstMatrix a, ConstMatrix b, Index row) {
  for (; row + kRows <= c.rows; row += kRows) {
    dot_tiles<kRows, 1>(d, c, a, b, row, dot_tiles<kRows, kTileColumns>(d, c, a, b, row, 0));
  }
  return row;
}

void row_dots(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (b.columns >= kLanes) {
    dot_strips<1>(kD, c, a, b, dot_strips<2>(kD, c, a, b, dot_strips<kTileRows>(kD, c, a, b, 0)));
  } else if (b.columns >= kLanesOf<Narrow>) {
    dot_strips<1>(Narrow(), c, a, b, dot_strips<4>(Narrow(), c, a, b, 0));
  } else {
    dot_strips<1>(Single(), c, a, b, 0);
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(row_dots);

void add_row_dots(Matrix c, ConstMatrix a, ConstMatrix b) {
  HWY_DYNAMIC_DISPATCH(row_dots)(c, a, b);
}

}  // namespace nestgrad
#endif
