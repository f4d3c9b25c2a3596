#pragma once

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace nestgrad {

/// While one exists, this thread treats denormal numbers as zero. Decaying estimators reach them,
/// and x86 processors are very slow on them.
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
