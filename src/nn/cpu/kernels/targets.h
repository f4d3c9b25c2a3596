#pragma once

// Selects the instruction sets for which the kernels are compiled. Include it before any Highway
// header.
//
// The kernels keep tiles in arrays of vectors, which rules out SVE and RVV, whose vectors have no
// fixed size. The mask HWY_AVX3 - 1 disables the targets newer than AVX3, which add nothing that
// the kernels use.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
