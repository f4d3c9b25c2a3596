#include <algorithm>

#include "nn/cpu/kernels/product_kernels.h"
#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/row_combinations.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

constexpr int kMostVectors = kManyRegisters ? 4 : 2;

/// A range of the columns of c and b that is a few vectors wide. Its last vector starts at column
/// `last`, and may overlap the previous vector.
struct Strip {
  Matrix c;
  Coefficients a;
  ConstMatrix b;
  bool adding;
  Index last;
};

/// Computes tiles of kRows rows and kVectors vectors, from `row` on. Returns the first row that
/// remains.
template <int kRows, int kVectors, class D>
HWY_NOINLINE Index combination_tiles(D d, const Strip& strip, Index row) {
  const Matrix c = strip.c;
  const Coefficients a = strip.a;
  const ConstMatrix b = strip.b;
  const Index last = strip.last;
  const auto start = [last](int j) { return j + 1 < kVectors ? j * kLanesOf<D> : last; };
  const auto repeated = hn::FirstN(d, (kVectors - 1) * kLanesOf<D> - last);
  // The hardware prefetcher predicts neither a tile of c nor rows of a that are far apart, and
  // weights and gradients are seldom in the core's own cache. So each tile prefetches its part of
  // c, and also the next tile's rows of a, one cache line at a time.
  const Index within_line = a.row_stride > 256 ? kMaxLanes - 1 : -1;
  for (; row + kRows <= c.rows; row += kRows) {
    Vectors<kRows * kVectors, D> sums;
    NESTGRAD_UNROLL
    for (auto& sum : sums) sum = hn::Zero(d);
    if (strip.adding) {
      NESTGRAD_UNROLL
      for (int i = 0; i < kRows; ++i) {
        for (Index j = 0; j <= kVectors * kLanesOf<D>; j += kMaxLanes) prefetch(c[row + i] + j);
      }
    }
    const float *factors = a.data + row * a.row_stride, *line = b.data;
    for (Index p = b.rows; p > 0; --p, factors += a.column_stride, line += b.stride) {
      if ((p & within_line) == 0) {
        NESTGRAD_UNROLL
        for (int i = 0; i < kRows; ++i) prefetch(factors + (kRows + i) * a.row_stride);
      }
      Vectors<kVectors, D> right;
      NESTGRAD_UNROLL
      for (int j = 0; j < kVectors; ++j) right[j] = hn::LoadU(d, line + start(j));
      NESTGRAD_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const auto factor = hn::Set(d, factors[i * a.row_stride]);
        NESTGRAD_UNROLL
        for (int j = 0; j < kVectors; ++j) {
          sums[i * kVectors + j] = hn::MulAdd(factor, right[j], sums[i * kVectors + j]);
        }
      }
    }
    if (strip.adding) {
      NESTGRAD_UNROLL
      for (int k = 0; k < kRows * kVectors; ++k) {
        sums[k] = hn::Add(sums[k], hn::LoadU(d, c[row + k / kVectors] + start(k % kVectors)));
      }
    }
    NESTGRAD_UNROLL
    for (int k = 0; k < kRows * kVectors; ++k) {
      float* target = c[row + k / kVectors] + start(k % kVectors);
      if (kVectors == 1 && last < 0) {  // The repeated lanes belong to the previous strip.
        sums[k] = hn::IfThenElse(repeated, hn::LoadU(d, target), sums[k]);
      }
      hn::StoreU(sums[k], d, target);
    }
  }
  return row;
}

template <int kVectors, class D>
void combination_strip(D d, const Strip& strip) {
  constexpr int kTallest = kVectors == kMostVectors ? 6 : 8;
  Index row = combination_tiles<kTallest, kVectors>(d, strip, 0);
  if (row + 4 <= strip.c.rows) row = combination_tiles<4, kVectors>(d, strip, row);
  if (row + 2 <= strip.c.rows) row = combination_tiles<2, kVectors>(d, strip, row);
  if (row < strip.c.rows) combination_tiles<1, kVectors>(d, strip, row);
}

/// Splits the columns into strips of at most kMost vectors. The last two strips get similar widths,
/// because a narrow strip needs more loads for each multiplication.
template <int kMost, class D>
void combination_strips(D d, Matrix c, Coefficients a, ConstMatrix b, bool adding) {
  constexpr Index kStep = kLanesOf<D>;
  Index left = (c.columns + kStep - 1) / kStep;
  while (left > 0) {
    const Index vectors = left <= kMost ? left : left < 2 * kMost ? (left + 1) / 2 : kMost;
    const Strip strip{c, a, b, adding, std::min(vectors * kStep, c.columns) - kStep};
    if (vectors == 1) combination_strip<1>(d, strip);
    if constexpr (kMost > 1) {
      if (vectors == 2) combination_strip<2>(d, strip);
    }
    if constexpr (kMost > 2) {
      if (vectors == 3) combination_strip<3>(d, strip);
      if (vectors == 4) combination_strip<4>(d, strip);
    }
    left -= vectors;
    c.data += vectors * kStep, b.data += vectors * kStep, c.columns -= vectors * kStep;
  }
}

void row_combinations(Matrix c, Coefficients a, ConstMatrix b, bool adding) {
  if (c.columns >= kLanes) return combination_strips<kMostVectors>(kD, c, a, b, adding);
  if (c.columns >= kLanesOf<Narrow>) return combination_strips<1>(Narrow(), c, a, b, adding);
  combination_strips<1>(Single(), c, a, b, adding);
}

Index strip_width() { return kMostVectors * kLanes; }

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(row_combinations);
HWY_EXPORT(strip_width);

void combine_rows(Matrix c, Coefficients a, ConstMatrix b, bool adding) {
  HWY_DYNAMIC_DISPATCH(row_combinations)(c, a, b, adding);
}

Index combination_width() { return HWY_DYNAMIC_DISPATCH(strip_width)(); }

}  // namespace nestgrad
#endif
