// Vector types and helpers that the kernels share. Highway includes this header once for each
// instruction set, so it has an include guard that toggles, instead of #pragma once.
#if defined(NESTGRAD_NN_REGISTERS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NESTGRAD_NN_REGISTERS_H
#undef NESTGRAD_NN_REGISTERS_H
#else
#define NESTGRAD_NN_REGISTERS_H
#endif

#include <hwy/highway.h>

#include <array>

#include "nestgrad/nn/matrix.h"

/// Unrolls the next loop completely, so that an array that it indexes can be kept in registers.
#define NESTGRAD_UNROLL _Pragma("GCC unroll 64")

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<float, kMaxLanes>;
using Narrow = hn::CappedTag<float, 4>;
using Single = hn::CappedTag<float, 1>;

template <class D>
constexpr Index kLanesOf = hn::MaxLanes(D());
constexpr Wide kD;
constexpr Index kLanes = kLanesOf<Wide>;
/// Whether there are 32 vector registers instead of 16. This limits the size of a tile, whose sums
/// and operands must all fit in registers.
constexpr bool kManyRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;

using V = hn::Vec<Wide>;
template <int kCount, class D = Wide>
using Vectors = std::array<hn::Vec<D>, kCount>;

/// Prefetches into the L2 cache, which can have more outstanding requests than the L1 cache.
HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Forces a vector into a register, so that the compiler does not load it again for each use.
template <class Vector>
HWY_INLINE Vector in_register(Vector vector) {
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(vector.raw));
#elif HWY_TARGET == HWY_AVX3
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// The last vector of a row of this length ends exactly at the row's end. Returns the mask of its
/// leading lanes that overlap the previous vector.
template <class D>
HWY_INLINE hn::Mask<D> repeated_lanes(D d, Index length) {
  return hn::FirstN(d, (kLanesOf<D> - length % kLanesOf<D>) % kLanesOf<D>);
}

/// Returns the even-numbered lanes (or the odd-numbered ones, if kOdd) of `low`, followed by those
/// of `high`.
template <bool kOdd, class D>
HWY_INLINE hn::Vec<D> alternate_lanes([[maybe_unused]] D d, hn::Vec<D> low, hn::Vec<D> high) {
  if constexpr (kLanesOf<D> == 1) {
    return kOdd ? high : low;
  } else {
#if HWY_TARGET != HWY_SCALAR
    return kOdd ? hn::ConcatOdd(d, high, low) : hn::ConcatEven(d, high, low);
#endif
  }
}

/// Sums the lanes of each of the vectors. The result is an array of vectors in which lane k,
/// counted across the array, holds the sum of `vectors[k]`.
template <Index kWidth = 0, class D, std::size_t kCount>
HWY_INLINE auto lane_sums(D d, const std::array<hn::Vec<D>, kCount>& vectors) {
  if constexpr ((Index{1} << kWidth) == kLanesOf<D>) {
    return vectors;
  } else {
    Vectors<(kCount + 1) / 2, D> halved;
    NESTGRAD_UNROLL
    for (std::size_t k = 0; k < kCount; k += 2) {
      const auto low = vectors[k], high = vectors[k + 1 < kCount ? k + 1 : k];
      halved[k / 2] =
          hn::Add(alternate_lanes<false>(d, low, high), alternate_lanes<true>(d, low, high));
    }
    return lane_sums<kWidth + 1>(d, halved);
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
