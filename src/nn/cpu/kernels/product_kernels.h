#pragma once

#include "nn/matrix.h"

// Products that keep a tile of the result in registers. They touch nothing outside their matrices.

namespace nestgrad {

/// Element (i, p) is `data[i * row_stride + p * column_stride]`.
struct Coefficients {
  const float* data;
  Index row_stride;
  Index column_stride;
};

/// c[i] = sum over p of a(i, p) b[p], for rows c[i] and b[p]; if `adding`, on top of what is there.
void combine_rows(Matrix c, Coefficients a, ConstMatrix b, bool adding);
/// The columns of `c` that it takes at a time.
Index combination_width();

/// c[i][j] += a[i] . b[j], for rows a[i] and b[j].
void add_row_dots(Matrix c, ConstMatrix a, ConstMatrix b);

}  // namespace nestgrad
