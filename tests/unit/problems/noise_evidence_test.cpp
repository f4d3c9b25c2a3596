#include "problems/hyperclean/noise_evidence.h"

#include <gtest/gtest.h>

namespace nestgrad::testing {
namespace {

/// Two normal classes whose means lie `distance` apart, with the exact logits of the true class.
struct TwoClasses {
  /// `flips` has each class's share of wrong labels.
  TwoClasses(double distance, std::array<double, 2> flips, std::uint64_t seed) {
    Random random({seed});
    for (Index row = 0; row < 4000; ++row) {
      const auto side = static_cast<std::int32_t>(row % 2);
      const double x = random.normal() + (side - 0.5) * distance;
      rows.logits.insert(rows.logits.end(), {0, static_cast<float>(distance * x)});
      rows.labels.push_back(random.uniform() < flips.at(side) ? 1 - side : side);
    }
    const NoiseEvidence evidence(rows);
    found = evidence.judge(rows, evidence.noise());
    for (Index row = 0; row < 4000; ++row) {
      wrong_before += rows.labels[row] != row % 2 ? 1.0 / 4000 : 0;
      wrong_after += found.suggested[row] != row % 2 ? 1.0 / 4000 : 0;
    }
  }

  LabelledLogits rows;
  LabelJudgement found;
  double wrong_before = 0;
  double wrong_after = 0;
};

TEST(NoiseEvidence, FindsTheNoiseOfSeparableClasses) {
  for (const auto flips : {std::array{0.1, 0.1}, {0.3, 0.05}, {0.35, 0.35}}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const TwoClasses run(5, flips, seed);
      EXPECT_NEAR(run.found.share, run.wrong_before, 0.02) << flips[0];
      EXPECT_LT(run.wrong_after, run.wrong_before / 4) << flips[0];
    }
  }
}

TEST(NoiseEvidence, DoesNotTakeOverlapForNoise) {
  for (const double distance : {0.0, 0.3, 0.6, 1.0, 1.5, 2.0, 3.0}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const TwoClasses run(distance, {0, 0}, seed);
      EXPECT_LT(run.wrong_after, 0.002) << distance;
      EXPECT_LT(run.found.range.value_or(std::pair(1.0, 1.0)).first, 0.005) << distance;
      EXPECT_TRUE(distance > 1.5 || run.found.doubt != LabelJudgement::Doubt::kNone) << distance;
    }
  }
}

TEST(NoiseEvidence, GivesARangeThatHoldsTheTruth) {
  for (const double distance : {1.0, 2.0, 3.0}) {
    const TwoClasses run(distance, {0.2, 0.2}, 1);
    const auto [low, high] = run.found.range.value_or(std::pair(1.0, 0.0));
    EXPECT_LE(low, run.wrong_before) << distance;
    EXPECT_GE(high, run.wrong_before) << distance;
    EXPECT_LE(run.wrong_after, run.wrong_before) << distance;
  }
}

}  // namespace
}  // namespace nestgrad::testing
