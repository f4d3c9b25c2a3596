// Prints one core's peak GFLOP/s. It repeats a loop of multiply-adds in registers, which takes
// about a millisecond, and reports the fastest repetition.

#include <fmt/core.h>

#include <algorithm>

#include "base/instructions.h"
#include "base/stopwatch.h"
#include "nn/cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "nn/cpu/kernels/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

double one_stretch(float& value) {
  constexpr int kChains = 12, kRounds = 300000;
  const Stopwatch watch;
  const V factor = hn::Set(kD, value), term = hn::Set(kD, 0.25F);
  Vectors<kChains> chains;
  for (int k = 0; k < kChains; ++k) chains[k] = hn::Set(kD, value + k);
  for (int round = 0; round < kRounds; ++round) {
    NESTGRAD_UNROLL
    for (V& chain : chains) chain = hn::MulAdd(chain, factor, term);
  }
  V total = hn::Zero(kD);
  for (const V& chain : chains) total = hn::Add(total, chain);
  value = hn::GetLane(total) / kChains;
  return 2e-9 * kLanes * kChains * kRounds / watch.seconds();
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(one_stretch);

double peak() {
  choose_instructions();
  double best = 0;
  for (const Stopwatch watch; watch.seconds() < 0.2;) {
    float value = 0.5;
    best = std::max(best, HWY_DYNAMIC_DISPATCH(one_stretch)(value));
  }
  return best;
}

}  // namespace nestgrad

int main() {  // NOLINT(bugprone-exception-escape)
  fmt::print("{:.1f}\n", nestgrad::peak());
}
#endif
