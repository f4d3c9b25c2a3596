#include "loop/plateau.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

TEST(Plateau, ComparesTheBestOfTheTwoHalves) {
  // 1 / t falls by 1 / t over the second half, which is below 0.0009 from t = 1200 on.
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
