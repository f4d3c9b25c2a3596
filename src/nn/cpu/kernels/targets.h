#pragma once

// Precedes Highway in every kernel file. Tiles are arrays of vectors, which rules out the targets
// whose vectors have no fixed size. Those beyond AVX3 have lower bits, and add nothing that we use.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
