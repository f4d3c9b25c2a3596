#pragma once

#include "nn/matrix.h"

// Products that keep a tile of the result in registers and copy no operand, which pays when one
// side is too thin to repay a library's packing. They touch nothing outside their matrices.

namespace nestgrad {

/// Element (i, p) is `data[i * row_stride + p * column_stride]`.
struct Coefficients {
  const float* data;
  Index row_stride;
  Index column_stride;
};

/// c[i] += sum over p of a(i, p) b[p], for rows c[i] and b[p].
void add_row_combinations(Matrix c, Coefficients a, ConstMatrix b);

/// c[i][j] += a[i] . b[j], for rows a[i] and b[j].
void add_row_dots(Matrix c, ConstMatrix a, ConstMatrix b);

}  // namespace nestgrad
