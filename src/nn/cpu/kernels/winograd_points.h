// The one-dimensional Winograd transform of six inputs, which F(4, 3) and F(2, 5) share. Highway
// includes this header once for each instruction set.
#if defined(NESTGRAD_NN_WINOGRAD_POINTS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NESTGRAD_NN_WINOGRAD_POINTS_H
#undef NESTGRAD_NN_WINOGRAD_POINTS_H
#else
#define NESTGRAD_NN_WINOGRAD_POINTS_H
#endif

#include "nn/cpu/kernels/registers.h"
#include "nn/cpu/kernels/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

using winograd::kAtZero, winograd::kAtP, winograd::kAtQ;
using winograd::kP, winograd::kPP, winograd::kQ, winograd::kQQ;

HWY_INLINE V times(float factor, V a) { return hn::Mul(hn::Set(kD, factor), a); }
/// Returns a + factor * b.
HWY_INLINE V plus(V a, float factor, V b) { return hn::MulAdd(hn::Set(kD, factor), b, a); }

/// The sum and the difference of the values at the points +p and -p, and likewise at +q and -q.
struct Pairs {
  V sum_p, gap_p, sum_q, gap_q;
};

HWY_INLINE Pairs pairs_of(const Vectors<6>& m) {
  return {hn::Add(m[1], m[2]), hn::Sub(m[1], m[2]), hn::Add(m[3], m[4]), hn::Sub(m[3], m[4])};
}

/// Returns the values at the six points, given their even and odd parts. The values at +-p are
/// even_p +- p * odd_p, and likewise at +-q.
HWY_INLINE Vectors<6> at_points(V zero, V even_p, V odd_p, V even_q, V odd_q, V infinity) {
  return {zero,
          plus(even_p, kP, odd_p),
          plus(even_p, -kP, odd_p),
          plus(even_q, kQ, odd_q),
          plus(even_q, -kQ, odd_q),
          infinity};
}

/// The one-dimensional input transform: `to_points` multiplies by B', and `from_points` by B.
struct Inputs {
  static constexpr int kSide = 6;

  static HWY_INLINE Vectors<6> to_points(const Vectors<6>& d) {
    return at_points(plus(plus(d[4], -kPP - kQQ, d[2]), kAtZero, d[0]), plus(d[4], -kQQ, d[2]),
                     plus(d[3], -kQQ, d[1]), plus(d[4], -kPP, d[2]), plus(d[3], -kPP, d[1]),
                     plus(plus(d[5], -kPP - kQQ, d[3]), kAtZero, d[1]));
  }
  static HWY_INLINE Vectors<6> from_points(const Vectors<6>& m) {
    const Pairs s = pairs_of(m);
    return {times(kAtZero, m[0]),
            plus(plus(times(kAtZero, m[5]), -kQQ * kP, s.gap_p), -kPP * kQ, s.gap_q),
            plus(plus(times(-kPP - kQQ, m[0]), -kQQ, s.sum_p), -kPP, s.sum_q),
            plus(plus(times(-kPP - kQQ, m[5]), kP, s.gap_p), kQ, s.gap_q),
            hn::Add(m[0], hn::Add(s.sum_p, s.sum_q)),
            m[5]};
  }
};

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
