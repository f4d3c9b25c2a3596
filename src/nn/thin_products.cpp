#include "nn/thin_products.h"

#include <array>

#include "nn/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/thin_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<float, kMaxLanes>;
using Narrow = hn::CappedTag<float, 4>;
using Single = hn::CappedTag<float, 1>;

// A tile's sums and one row of operands must fit the registers, of which there are 32 or 16.
constexpr int kTileRows = 5;
constexpr int kTileColumns = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class D, int kCount>
using Vectors = std::array<hn::Vec<D>, kCount>;

/// The rows' last vector ends where they end, so its first lanes repeat those of the one before.
template <class D>
HWY_INLINE hn::Mask<D> repeated_lanes(D d, Index length) {
  return hn::FirstN(d, hn::Lanes(d) - length % hn::Lanes(d));
}

template <class D, int kRows, int kColumns>
struct Tile {
  std::array<Vectors<D, kColumns>, kRows> sums;

  HWY_INLINE Tile() {
    for (auto& row : sums) {
      for (auto& sum : row) sum = hn::Zero(D());
    }
  }
  HWY_INLINE void add(int row, hn::Vec<D> factor, const Vectors<D, kColumns>& others) {
    for (int j = 0; j < kColumns; ++j) sums[row][j] = hn::MulAdd(factor, others[j], sums[row][j]);
  }
};

template <int kRows, int kColumns, class D>
HWY_NOINLINE void dot_tile(D d, Matrix c, ConstMatrix a, ConstMatrix b, Index row, Index column) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  Tile<D, kRows, kColumns> tile;
  Vectors<D, kColumns> right;
  for (Index p = 0; p + lanes <= a.columns; p += lanes) {
    for (int j = 0; j < kColumns; ++j) right[j] = hn::LoadU(d, b[column + j] + p);
    for (int i = 0; i < kRows; ++i) tile.add(i, hn::LoadU(d, a[row + i] + p), right);
  }
  if (a.columns % lanes != 0) {
    const Index p = a.columns - lanes;
    for (int j = 0; j < kColumns; ++j) {
      right[j] = hn::IfThenZeroElse(repeated_lanes(d, a.columns), hn::LoadU(d, b[column + j] + p));
    }
    for (int i = 0; i < kRows; ++i) tile.add(i, hn::LoadU(d, a[row + i] + p), right);
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kColumns; ++j) {
      c[row + i][column + j] += hn::GetLane(hn::SumOfLanes(d, tile.sums[i][j]));
    }
  }
}

template <int kRows, class D>
void dot_strip(D d, Matrix c, ConstMatrix a, ConstMatrix b, Index row) {
  Index column = 0;
  for (; column + kTileColumns <= c.columns; column += kTileColumns) {
    dot_tile<kRows, kTileColumns>(d, c, a, b, row, column);
  }
  for (; column < c.columns; ++column) dot_tile<kRows, 1>(d, c, a, b, row, column);
}

template <class D>
void row_dots_with(D d, Matrix c, ConstMatrix a, ConstMatrix b) {
  Index row = 0;
  for (; row + kTileRows <= c.rows; row += kTileRows) dot_strip<kTileRows>(d, c, a, b, row);
  for (; row + 2 <= c.rows; row += 2) dot_strip<2>(d, c, a, b, row);
  if (row < c.rows) dot_strip<1>(d, c, a, b, row);
}

/// Leaves the lanes of `skipped` alone.
template <int kRows, int kColumns, class D>
HWY_NOINLINE void combination_tile(D d, Matrix c, Coefficients a, ConstMatrix b, Index row,
                                   Index column, hn::Mask<D> skipped) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  Tile<D, kRows, kColumns> tile;
  Vectors<D, kColumns> right;
  for (Index p = 0; p < b.rows; ++p) {
    for (int j = 0; j < kColumns; ++j) right[j] = hn::LoadU(d, b[p] + column + j * lanes);
    for (int i = 0; i < kRows; ++i) {
      tile.add(i, hn::Set(d, a.data[(row + i) * a.row_stride + p * a.column_stride]), right);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kColumns; ++j) {
      float* target = c[row + i] + column + j * lanes;
      hn::StoreU(hn::Add(hn::LoadU(d, target), hn::IfThenZeroElse(skipped, tile.sums[i][j])), d,
                 target);
    }
  }
}

template <int kColumns, class D>
void combination_strip(D d, Matrix c, Coefficients a, ConstMatrix b, Index column,
                       hn::Mask<D> skipped) {
  Index row = 0;
  for (; row + kTileRows <= c.rows; row += kTileRows) {
    combination_tile<kTileRows, kColumns>(d, c, a, b, row, column, skipped);
  }
  for (; row < c.rows; ++row) combination_tile<1, kColumns>(d, c, a, b, row, column, skipped);
}

template <class D>
void row_combinations_with(D d, Matrix c, Coefficients a, ConstMatrix b) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const hn::Mask<D> none = hn::FirstN(d, 0);
  Index column = 0;
  for (; column + kTileColumns * lanes <= c.columns; column += kTileColumns * lanes) {
    combination_strip<kTileColumns>(d, c, a, b, column, none);
  }
  for (; column + lanes <= c.columns; column += lanes)
    combination_strip<1>(d, c, a, b, column, none);
  if (column < c.columns) {
    combination_strip<1>(d, c, a, b, c.columns - lanes, repeated_lanes(d, c.columns));
  }
}

template <class D>
bool fits(D d, Index length) {
  return length >= static_cast<Index>(hn::Lanes(d));
}

void row_dots(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (fits(Wide(), b.columns)) return row_dots_with(Wide(), c, a, b);
  if (fits(Narrow(), b.columns)) return row_dots_with(Narrow(), c, a, b);
  row_dots_with(Single(), c, a, b);
}

void row_combinations(Matrix c, Coefficients a, ConstMatrix b) {
  if (fits(Wide(), b.columns)) return row_combinations_with(Wide(), c, a, b);
  if (fits(Narrow(), b.columns)) return row_combinations_with(Narrow(), c, a, b);
  row_combinations_with(Single(), c, a, b);
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(row_dots);
HWY_EXPORT(row_combinations);

void add_row_dots(Matrix c, ConstMatrix a, ConstMatrix b) {
  HWY_DYNAMIC_DISPATCH(row_dots)(c, a, b);
}

void add_row_combinations(Matrix c, Coefficients a, ConstMatrix b) {
  HWY_DYNAMIC_DISPATCH(row_combinations)(c, a, b);
}

}  // namespace nestgrad
#endif
