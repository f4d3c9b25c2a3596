#include "model/prediction/calibration.h"

#include <gtest/gtest.h>

#include <cmath>

#include "nestgrad/core/random.h"

namespace nestgrad {
namespace {

TEST(Calibration, RecoversTheLogisticModelThatMadeTheLabels) {
  Random random({3});
  std::vector<double> scores;
  std::vector<std::int32_t> sides;
  for (int i = 0; i < 50000; ++i) {
    scores.push_back(random.normal());
    sides.push_back(random.uniform() < 1 / (1 + std::exp(3 - 2 * scores.back())) ? 1 : 0);
  }
  const Calibration fitted = Calibration::fit(scores, sides);
  EXPECT_NEAR(fitted.slope, 2, 0.08);
  EXPECT_NEAR(fitted.intercept, -3, 0.08);
  // For calibrated probabilities, the best threshold is half the best F1 (Lipton et al., 2014).
  EXPECT_NEAR(fitted.threshold, *find_metric(fitted.metrics("all", scores, sides), "all_f1") / 2,
              0.05);
}

TEST(Calibration, KeepsTheOrderOfAnyScores) {
  const std::vector<std::int32_t> sides{0, 0, 1, 1};
  const Calibration separable = Calibration::fit(std::vector{-9.0, -8.0, 8.0, 9.0}, sides);
  EXPECT_NEAR(separable.probability(8.5), 0.75, 0.01);
  EXPECT_TRUE(separable.flags(1) && !separable.flags(-1));
  for (const auto& scores : {std::vector{2.0, 1.0, 0.0, -1.0}, std::vector(4, 1.0)}) {
    const Calibration useless = Calibration::fit(scores, sides);
    EXPECT_NEAR(useless.probability(1), 0.5, 0.01);
    EXPECT_LT(useless.probability(0), useless.probability(1));
  }
}

}  // namespace
}  // namespace nestgrad
