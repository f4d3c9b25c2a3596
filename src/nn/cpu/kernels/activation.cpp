#include "nn/cpu/kernels/activation.h"

#include "nn/cpu/kernels/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/kernels/activation.cpp"
#include <hwy/foreach_target.h>
// What follows must be included after foreach_target.h.
#include "nn/cpu/kernels/registers.h"

HWY_BEFORE_NAMESPACE();
namespace nestgrad::HWY_NAMESPACE {

void self_gate_rows(Matrix values, Matrix slopes, const float* const* factors) {
  const V one = hn::Set(kD, 1), half = hn::Set(kD, 0.5F);
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.columns; j += kLanes) {
      const V x = hn::LoadU(kD, values[i] + j);
      const V factor = hn::Mul(half, hn::LoadU(kD, factors[i] + j));
      const V inverse = hn::Div(one, hn::Sqrt(hn::MulAdd(x, x, one)));
      const V sine = hn::Mul(x, inverse), gate = hn::Add(one, sine);
      hn::StoreU(hn::Mul(factor, hn::Mul(x, gate)), kD, values[i] + j);
      hn::StoreU(hn::Mul(factor, hn::MulAdd(sine, hn::Mul(inverse, inverse), gate)), kD,
                 slopes[i] + j);
    }
  }
}

void multiply_rows(Matrix values, ConstMatrix factors) {
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.columns; j += kLanes) {
      hn::StoreU(hn::Mul(hn::LoadU(kD, values[i] + j), hn::LoadU(kD, factors[i] + j)), kD,
                 values[i] + j);
    }
  }
}

}  // namespace nestgrad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nestgrad {

HWY_EXPORT(self_gate_rows);
HWY_EXPORT(multiply_rows);

void self_gate(Matrix values, Matrix slopes, const float* const* factors) {
  HWY_DYNAMIC_DISPATCH(self_gate_rows)(values, slopes, factors);
}

void multiply_entries(Matrix values, ConstMatrix factors) {
  HWY_DYNAMIC_DISPATCH(multiply_rows)(values, factors);
}

}  // namespace nestgrad
#endif
