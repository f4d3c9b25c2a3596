#pragma once

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace nestgrad {

/// Makes the current thread treat denormal numbers as zero for the lifetime of this object. Moving
/// averages decay into the denormal range, where x86 processors are very slow. On other processors
/// this class does nothing.
class FlushDenormals {
#ifdef __SSE2__
 public:
  FlushDenormals() { _mm_setcsr(previous_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(previous_); }

 private:
  unsigned previous_ = _mm_getcsr();
#endif
};

}  // namespace nestgrad
