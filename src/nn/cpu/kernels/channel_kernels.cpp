#include "nn/cpu/kernels/channel_kernels.h"

#include <algorithm>

#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/channel_kernels.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

/// The number of pixels that share one load of their channels' constants, and one update of the
/// sums in memory.
constexpr Index kGroup = 16;

/// The constants of a ChannelMap for as many channels as fit in one vector.
template <class D>
struct Channels {
  using Vector = hn::Vec<D>;

  HWY_INLINE Channels(ChannelMap map, Index first)
      : mean(hn::LoadU(D(), map.means + first)),
        scale(map.scales != nullptr ? hn::LoadU(D(), map.scales + first) : mean),
        shift(map.shifts != nullptr ? hn::LoadU(D(), map.shifts + first) : mean),
        relu(map.relu) {}

  HWY_INLINE Vector centred(const float* x) const { return hn::Sub(hn::LoadU(D(), x), mean); }
  HWY_INLINE Vector mapped(Vector centred) const { return hn::MulAdd(centred, scale, shift); }
  /// Zeroes `value` where the ReLU is inactive. A NaN counts as active, so that divergence stays
  /// visible.
  HWY_INLINE Vector relu_masked(Vector value, Vector centred) const {
    return relu ? hn::IfThenZeroElse(hn::Le(mapped(centred), hn::Zero(D())), value) : value;
  }

  Vector mean, scale, shift;
  bool relu;
};

/// The four kernels of channel_kernels.h, which share one loop.
enum class Kernel { kMoments, kMap, kParameterGradients, kInputDeltas };

/// `other` is the output y for kMap, and holds the deltas for kParameterGradients and kInputDeltas.
template <Kernel kKernel, class D>
HWY_INLINE void run_with(D d, Matrix other, ConstMatrix x, ChannelMap map, ChannelSums sums) {
  for (Index first = 0; first < x.rows; first += kGroup) {
    const Index end = std::min(first + kGroup, x.rows);
    for (Index c = 0; c < x.columns; c += kLanesOf<D>) {
      const Channels<D> channels(map, c);
      auto plain = hn::Zero(d), weighted = plain;
      if constexpr (kKernel == Kernel::kInputDeltas) {
        plain = hn::LoadU(d, sums.plain + c), weighted = hn::LoadU(d, sums.weighted + c);
      }
      for (Index i = first; i < end; ++i) {
        const auto centred = channels.centred(x[i] + c);
        auto value = centred;
        if constexpr (kKernel == Kernel::kMap) value = channels.mapped(centred);
        if constexpr (kKernel >= Kernel::kParameterGradients) value = hn::LoadU(d, other[i] + c);
        if constexpr (kKernel != Kernel::kMoments) value = channels.relu_masked(value, centred);
        if constexpr (kKernel == Kernel::kInputDeltas) {
          value = hn::Mul(channels.scale, hn::NegMulAdd(weighted, centred, hn::Sub(value, plain)));
        }
        if constexpr (kKernel == Kernel::kMap || kKernel == Kernel::kInputDeltas) {
          hn::StoreU(value, d, other[i] + c);
        } else {
          plain = hn::Add(plain, value), weighted = hn::MulAdd(value, centred, weighted);
        }
      }
      if constexpr (kKernel == Kernel::kMoments || kKernel == Kernel::kParameterGradients) {
        hn::StoreU(hn::Add(hn::LoadU(d, sums.plain + c), plain), d, sums.plain + c);
        hn::StoreU(hn::Add(hn::LoadU(d, sums.weighted + c), weighted), d, sums.weighted + c);
      }
    }
  }
}

template <Kernel kKernel>
void run(Matrix other, ConstMatrix x, ChannelMap map, ChannelSums sums) {
  if (x.columns % kLanes == 0) return run_with<kKernel>(kD, other, x, map, sums);
  run_with<kKernel>(Single(), other, x, map, sums);
}

void moments(ChannelSums sums, ConstMatrix x, ChannelMap map) {
  run<Kernel::kMoments>({}, x, map, sums);
}
void mapped(Matrix y, ConstMatrix x, ChannelMap map) { run<Kernel::kMap>(y, x, map, {}); }
void map_gradients(ChannelSums sums, Matrix deltas, ConstMatrix x, ChannelMap map) {
  run<Kernel::kParameterGradients>(deltas, x, map, sums);
}
void map_input_deltas(Matrix deltas, ConstMatrix x, ChannelMap map, ChannelSums correction) {
  run<Kernel::kInputDeltas>(deltas, x, map, correction);
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(moments);
HWY_EXPORT(mapped);
HWY_EXPORT(map_gradients);
HWY_EXPORT(map_input_deltas);

void add_moments(ChannelSums sums, ConstMatrix x, ChannelMap map) {
  HWY_DYNAMIC_DISPATCH(moments)(sums, x, map);
}

void apply_map(Matrix y, ConstMatrix x, ChannelMap map) { HWY_DYNAMIC_DISPATCH(mapped)(y, x, map); }

void add_map_gradients(ChannelSums sums, Matrix deltas, ConstMatrix x, ChannelMap map) {
  HWY_DYNAMIC_DISPATCH(map_gradients)(sums, deltas, x, map);
}

void backpropagate_map(Matrix deltas, ConstMatrix x, ChannelMap map, ChannelSums correction) {
  HWY_DYNAMIC_DISPATCH(map_input_deltas)(deltas, x, map, correction);
}

}  // namespace nestgrad
#endif
