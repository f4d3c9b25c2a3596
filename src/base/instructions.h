#pragma once

// Which vector instructions this process uses: the widest that the processor has, unless the
// environment variable NESTGRAD_INSTRUCTIONS names narrower ones.

namespace nestgrad {

/// Must precede the first kernel. Throws an InputError if the variable has an unknown value.
void choose_instructions();

/// Whether AVX2 is among them.
bool may_use_avx2();

}  // namespace nestgrad
