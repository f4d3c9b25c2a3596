#include "math/schedule.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

Schedule starting_at_two(Schedule::Kind kind) {
  Schedule schedule(2);
  schedule.kind = kind;
  return schedule;
}

TEST(Schedule, ANumberIsConstant) { EXPECT_EQ(Schedule(2)(1000), 2); }

TEST(Schedule, APowerOfOneHalfHalvesAtThreeTimesTheOffset) {
  Schedule power = starting_at_two(Schedule::Kind::kPower);
  power.offset = 10;
  power.exponent = 0.5;
  EXPECT_DOUBLE_EQ(power(0), 2);
  EXPECT_DOUBLE_EQ(power(30), 1);
}

TEST(Schedule, ACutTakesEffectAtItsOwnStep) {
  Schedule cuts = starting_at_two(Schedule::Kind::kStep);
  cuts.at = {50, 75};
  cuts.factor = 0.1;
  EXPECT_DOUBLE_EQ(cuts(49), 2);
  EXPECT_DOUBLE_EQ(cuts(50), 0.2);
  EXPECT_DOUBLE_EQ(cuts(75), 0.02);
}

TEST(Schedule, ACosineFallsToItsFloorAndStaysThere) {
  Schedule cosine = starting_at_two(Schedule::Kind::kCosine);
  cosine.horizon = 100;
  cosine.floor = 0.5;
  EXPECT_DOUBLE_EQ(cosine(0), 2);
  EXPECT_DOUBLE_EQ(cosine(50), 1.5);
  EXPECT_DOUBLE_EQ(cosine(500), 1);
}

}  // namespace
}  // namespace nestgrad
