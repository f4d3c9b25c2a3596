#pragma once

// Selects the vector instructions that this process uses. These are the widest that the processor
// supports, unless the environment variable NESTGRAD_INSTRUCTIONS sets a lower limit.

namespace nestgrad {

/// Makes the selection, and must be called before the first vectorized kernel runs. Throws an
/// InputError if NESTGRAD_INSTRUCTIONS has an unknown value.
void choose_instructions();

/// Returns whether the processor supports AVX2 and the limit allows it.
bool may_use_avx2();

}  // namespace nestgrad
