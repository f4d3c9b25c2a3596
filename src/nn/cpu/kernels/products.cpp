#include "nn/cpu/kernels/products.h"

#include <algorithm>
#include <array>

#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/product_kernels.h"

namespace nestgrad {
namespace {

/// Floats in a packed panel of B, which stays in the cache while all rows of A pass over it.
constexpr Index kPanelSize = 32768;

/// Copies B, or its transpose, into panels with no gap between their rows.
void multiply_by_panels(Matrix c, Coefficients a, ConstMatrix b, bool transposed, bool adding) {
  alignas(kMaxLanes * sizeof(float)) std::array<float, kPanelSize> room;
  const Index depth = transposed ? b.columns : b.rows, width = combination_width();
  const Index panels = (depth * width + kPanelSize - 1) / kPanelSize;
  const Index height = padded((depth + panels - 1) / panels);
  for (Index p = 0; p < depth; p += height) {
    const Coefficients part{a.data + p * a.column_stride, a.row_stride, a.column_stride};
    for (Index j = 0; j < c.columns; j += width) {
      const Matrix panel{room.data(), std::min(height, depth - p), std::min(width, c.columns - j),
                         width};
      if (transposed) {
        transpose(panel, b.block(j, p, panel.columns, panel.rows));
      } else {
        copy(panel, b.block(p, j, panel.rows, panel.columns));
      }
      combine_rows(c.block(0, j, c.rows, panel.columns), part, panel, adding || p > 0);
    }
  }
}

/// Packing pays if many rows of A use a B whose stride would crowd it into a few of the cache's
/// sets.
void multiply(Matrix c, Coefficients a, ConstMatrix b, bool adding) {
  if (c.rows >= 48 && b.stride % 128 == 0 && b.rows * b.stride > kPanelSize) {
    return multiply_by_panels(c, a, b, false, adding);
  }
  combine_rows(c, a, b, adding);
}

Coefficients rows_of(ConstMatrix a) { return {a.data, a.stride, 1}; }
Coefficients columns_of(ConstMatrix a) { return {a.data, 1, a.stride}; }

}  // namespace

void set_product(Matrix c, ConstMatrix a, ConstMatrix b) { multiply(c, rows_of(a), b, false); }
void add_product(Matrix c, ConstMatrix a, ConstMatrix b) { multiply(c, rows_of(a), b, true); }
void set_product_tn(Matrix c, ConstMatrix a, ConstMatrix b) {
  multiply(c, columns_of(a), b, false);
}
void add_product_tn(Matrix c, ConstMatrix a, ConstMatrix b) { multiply(c, columns_of(a), b, true); }

/// Dots end by adding up lanes, which long rows repay. Transposing B is repaid by many rows of A.
void add_product_nt(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (b.columns > 8 * c.rows || std::min(b.columns, c.columns) < kMaxLanes)
    return add_row_dots(c, a, b);
  multiply_by_panels(c, rows_of(a), b, true, true);
}

}  // namespace nestgrad
