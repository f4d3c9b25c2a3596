#pragma once

#include "nestgrad/nn/matrix.h"

namespace nestgrad {

/// Replaces each value x by x (1 + x / sqrt(1 + x^2)) / 2 times its factor, and writes the
/// derivative of that to `slopes`. The function is smooth, and has the shape of a GELU at a
/// fraction of its cost. `factors[i]` has the factors of row i. All rows must be padded.
void self_gate(Matrix values, Matrix slopes, const float* const* factors);

/// Multiplies `values` by `factors`, entry by entry. All rows must be padded.
void multiply_entries(Matrix values, ConstMatrix factors);

}  // namespace nestgrad
