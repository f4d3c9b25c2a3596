#include "loop/plateau.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

TEST(Plateau, ComparesTheBestOfTheTwoHalves) {
  // A loss of 1 / t improves by 1 / t between the steps t / 2 and t. With a row of metrics every
  // 200 steps, that gain is first below 0.0009 at t = 1200.
  const auto end_of = [](const Plateau& plateau) {
    History history;
    while (history.rows() < 100 && !plateau.is_reached(history)) {
      const Index step = 200 * (history.rows() + 1);
      history.add(step, 0, 0, {{"loss", 1.0 / step}, {"auc", -1.0 / step}});
    }
    return history.last_step();
  };
  EXPECT_EQ(end_of({"loss", 0.0009, 0}), 1200);
  EXPECT_EQ(end_of({"auc", 0.0009, 0}), 1200);
  EXPECT_EQ(end_of({"loss", 0.0009, 3000}), 3000);
}

}  // namespace
}  // namespace nestgrad
