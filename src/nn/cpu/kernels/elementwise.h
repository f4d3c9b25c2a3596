#pragma once

#include <cstdint>
#include <string>

#include "nn/matrix.h"

// Element-wise kernels, in the widest vector instructions that the processor has.

namespace nestgrad {

/// How stored features become inputs: (feature - shift) * scale, column by column.
struct Scaling {
  const float* shift;
  const float* scale;
};

/// Scales the listed rows of a table, which has the columns of `out`, into `out`.
void gather_rows(const std::uint8_t* table, const Index* rows, Scaling scaling, Matrix out);
void gather_rows(const float* table, const Index* rows, Scaling scaling, Matrix out);

/// Turns each column of logits into probabilities, and gives its cross-entropy against its label.
/// The matrix's rows, `labels` and `losses` must be padded.
void softmax(Matrix logits, const std::int32_t* labels, float* losses);

/// The instructions in use, such as "AVX2".
std::string instruction_set();

}  // namespace nestgrad
