#pragma once

#include <cstdint>
#include <string>

#include "nestgrad/nn/matrix.h"

// Kernels for a network's inputs and its loss. They use the widest vector instructions that the
// processor supports.

namespace nestgrad {

/// Converts stored features to a network's inputs as (feature - shift) * scale. Both arrays have an
/// entry for each column.
struct Scaling {
  const float* shift;
  const float* scale;
};

/// Sets row i of `out` to row `rows[i]` of `table`, after scaling. `table` is row-major, and has as
/// many columns as `out`.
void gather_rows(const std::uint8_t* table, const Index* rows, Scaling scaling, Matrix out);
void gather_rows(const float* table, const Index* rows, Scaling scaling, Matrix out);

/// Replaces each column of `logits` by its softmax probabilities, and writes the column's
/// cross-entropy against its label to `losses`. The rows of `logits`, and the arrays `labels` and
/// `losses`, must be padded to a multiple of kMaxLanes.
void softmax(Matrix logits, const std::int32_t* labels, float* losses);

/// Returns the name of the instruction set that the kernels use, such as "AVX2".
std::string instruction_set();

}  // namespace nestgrad
