#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <functional>

namespace nestgrad::testing {

/// Runs `test` once with each SIMD instruction set that both the build and the processor support.
inline void with_each_instruction_set(const std::function<void()>& test) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace nestgrad::testing
