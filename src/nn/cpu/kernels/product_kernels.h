#pragma once

#include "nestgrad/nn/matrix.h"

// The inner kernels of the matrix products in products.h. Each keeps a tile of the result in
// registers. They never read or write outside their matrices.

namespace nestgrad {

/// A matrix with arbitrary strides, which can therefore also stand for a transpose. Element (i, p)
/// is `data[i * row_stride + p * column_stride]`.
struct Coefficients {
  const float* data;
  Index row_stride;
  Index column_stride;
};

/// Computes C = A B, or C += A B if `adding` is set. Each row of C is formed as a linear
/// combination of the rows of B.
void combine_rows(Matrix c, Coefficients a, ConstMatrix b, bool adding);
/// Returns the number of columns of C that `combine_rows` processes at a time.
Index combination_width();

/// Computes C += A B'. Each entry of C is formed as the dot product of a row of A and a row of B.
void add_row_dots(Matrix c, ConstMatrix a, ConstMatrix b);

}  // namespace nestgrad
