#pragma once

#include <cstdint>
#include <string>

#include "nn/matrix.h"

// Element-wise kernels, in the widest vector instructions that the processor has.

namespace nestgrad {

/// out = (in - shift) * scale.
void standardize(const std::uint8_t* in, const float* shift, const float* scale, Index count,
                 float* out);
void standardize(const float* in, const float* shift, const float* scale, Index count, float* out);

/// Turns each column of logits into probabilities, and gives its cross-entropy against its label.
/// The matrix's rows, `labels` and `losses` must be padded.
void softmax(Matrix logits, const std::int32_t* labels, float* losses);

/// The instructions in use, such as "AVX2".
std::string instruction_set();

}  // namespace nestgrad
