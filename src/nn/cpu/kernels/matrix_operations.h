#pragma once

#include "nn/matrix.h"

// Passes over whole matrices, in the widest vector instructions that the processor has. They touch
// nothing outside their matrices.

namespace nestgrad {

void copy(Matrix out, ConstMatrix in);
void transpose(Matrix out, ConstMatrix in);
void add(Matrix sum, ConstMatrix other);
/// Sets row i to `values[i]`, or to zero if there are none.
void fill_rows(Matrix matrix, const float* values);
void add_row_sums(float* sums, ConstMatrix matrix);
/// Zeroes `values` where the gate is not positive. With `values` as its own gate, this is the ReLU.
void pass_where_active(Matrix values, ConstMatrix gate);
/// values = relu(values + other).
void add_and_rectify(Matrix values, ConstMatrix other);

}  // namespace nestgrad
