#include "nn/kernels.h"

#include "nn/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, kMaxLanes> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;
constexpr hn::Rebind<std::uint8_t, decltype(kFloats)> kBytes;
constexpr Index kLanes = hn::MaxLanes(kFloats);

HWY_INLINE auto load(const float* in) { return hn::LoadU(kFloats, in); }
HWY_INLINE auto load(const std::uint8_t* in) {
  return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, hn::LoadU(kBytes, in)));
}

template <class Stored>
HWY_INLINE void standardize_any(const Stored* in, const float* shift, const float* scale,
                                Index count, float* out) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::Mul(hn::Sub(load(in + i), load(shift + i)), load(scale + i)), kFloats, out + i);
  }
  for (; i < count; ++i) out[i] = (static_cast<float>(in[i]) - shift[i]) * scale[i];
}

void standardize_bytes(const std::uint8_t* in, const float* shift, const float* scale, Index count,
                       float* out) {
  standardize_any(in, shift, scale, count, out);
}

void standardize_floats(const float* in, const float* shift, const float* scale, Index count,
                        float* out) {
  standardize_any(in, shift, scale, count, out);
}

void softmax_columns(Matrix logits, const std::int32_t* labels, float* losses) {
  const auto lowest_exponent = hn::Set(kFloats, -200);
  for (Index column = 0; column < logits.columns; column += kLanes) {
    auto largest = load(logits[0] + column);
    for (Index c = 1; c < logits.rows; ++c) largest = hn::Max(largest, load(logits[c] + column));

    const auto label = hn::ConvertTo(kFloats, hn::LoadU(kIntegers, labels + column));
    auto total = hn::Zero(kFloats), own = hn::Zero(kFloats);
    for (Index c = 0; c < logits.rows; ++c) {
      const auto shifted = hn::Sub(load(logits[c] + column), largest);
      own = hn::IfThenElse(hn::Eq(label, hn::Set(kFloats, static_cast<float>(c))), shifted, own);
      // Exp turns NaN into 0, which would hide divergence; 0 * shifted brings it back.
      const auto power = hn::MulAdd(hn::Zero(kFloats), shifted,
                                    hn::Exp(kFloats, hn::Max(shifted, lowest_exponent)));
      hn::StoreU(power, kFloats, logits[c] + column);
      total = hn::Add(total, power);
    }

    const auto inverse = hn::Div(hn::Set(kFloats, 1), total);
    for (Index c = 0; c < logits.rows; ++c) {
      hn::StoreU(hn::Mul(load(logits[c] + column), inverse), kFloats, logits[c] + column);
    }
    hn::StoreU(hn::Sub(hn::Log(kFloats, total), own), kFloats, losses + column);
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(standardize_bytes);
HWY_EXPORT(standardize_floats);
HWY_EXPORT(softmax_columns);
HWY_EXPORT(target_name);

void standardize(const std::uint8_t* in, const float* shift, const float* scale, Index count,
                 float* out) {
  HWY_DYNAMIC_DISPATCH(standardize_bytes)(in, shift, scale, count, out);
}

void standardize(const float* in, const float* shift, const float* scale, Index count, float* out) {
  HWY_DYNAMIC_DISPATCH(standardize_floats)(in, shift, scale, count, out);
}

void softmax(Matrix logits, const std::int32_t* labels, float* losses) {
  HWY_DYNAMIC_DISPATCH(softmax_columns)(logits, labels, losses);
}

std::string instruction_set() {
  const std::string name = HWY_DYNAMIC_DISPATCH(target_name)();
  return name == "AVX3" ? "AVX-512" : name;
}

}  // namespace nestgrad
#endif
