#include "loop/throughput_meter.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

TEST(ThroughputMeter, TakesThePeakFromWholeStretchesAfterTheFirstStep) {
  ThroughputMeter speed;
  speed.add_step(0.015);
  EXPECT_DOUBLE_EQ(speed.peak(), 1 / 0.015);
  for (const double seconds : {0.04, 0.04, 0.02, 0.04, 0.1}) speed.add_step(seconds);
  EXPECT_DOUBLE_EQ(speed.peak(), 2 / 0.06);
  EXPECT_DOUBLE_EQ(speed.mean(), 6 / 0.255);
}

}  // namespace
}  // namespace nestgrad
