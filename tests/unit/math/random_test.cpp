#include "nestgrad/core/random.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

// The published test vector of Philox4x64-10, for a zero counter and key.
TEST(Random, IsPhilox) { EXPECT_EQ(Random({}).bits(), 0x16554d9eca36314cU); }

TEST(Random, NormalHasUnitMoments) {
  Random random({3});
  double mean = 0, square = 0;
  constexpr int kDraws = 100000;
  for (int i = 0; i < kDraws; ++i) {
    const double value = random.normal();
    mean += value / kDraws;
    square += value * value / kDraws;
  }
  EXPECT_NEAR(mean, 0, 0.015);
  EXPECT_NEAR(square, 1, 0.02);
}

}  // namespace
}  // namespace nestgrad
