#include "model/prediction/scores.h"

#include <gtest/gtest.h>

#include "nestgrad/core/random.h"
#include "problems/hyperclean/label_noise.h"
#include "support/blobs.h"

namespace nestgrad::testing {
namespace {

TEST(Ranking, AucCountsOrderedPairsAndHalfOfTheTies) {
  Random random({2});
  std::vector<double> scores;
  std::vector<std::int32_t> positive;
  for (int i = 0; i < 200; ++i) {
    positive.push_back(random.below(4) == 0 ? 1 : 0);
    scores.push_back(static_cast<double>(random.below(6) + positive.back()));
  }
  double won = 0, pairs = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    for (std::size_t j = 0; j < scores.size(); ++j) {
      if (positive[i] <= positive[j]) continue;
      ++pairs;
      won += scores[i] == scores[j] ? 0.5 : static_cast<double>(scores[i] > scores[j]);
    }
  }
  EXPECT_NEAR(rate_ranking(scores, positive).auc, won / pairs, 1e-12);
}

TEST(Ranking, AveragePrecisionTakesTiesTogether) {
  const std::vector<double> scores{4, 3, 3, 1};
  EXPECT_DOUBLE_EQ(rate_ranking(scores, std::vector{1, 1, 0, 1}).average_precision,
                   (1 + 2.0 / 3 + 0.75) / 3);
}

/// Replaces a fifth of the labels by `wrong_label`, and returns the noise that is estimated with a
/// model that knows each row's true class.
LabelNoise estimate(const std::function<Index(Index truth, Random&)>& wrong_label) {
  constexpr Index kClasses = 4;
  Data data = make_blobs(8000, kClasses, kClasses);
  Examples noisy{&data.train, data.train.labels.codes};
  Random random({1});
  std::fill(data.train.numbers.begin(), data.train.numbers.end(), 0);
  for (Index row = 0; row < data.train.rows; ++row) {
    data.train.numbers[row * kClasses + row % kClasses] = 1;
    if (random.below(5) == 0)
      noisy.labels[row] = static_cast<std::int32_t>(wrong_label(row % kClasses, random) % kClasses);
  }
  SingleRank alone;
  data.schema.fit_scaling(alone, data.train, DataOptions::Scaling::kNone);
  std::vector<float> model(kClasses * (kClasses + 1));
  for (Index c = 0; c < kClasses; ++c) model[c * kClasses + c] = 20;
  Classifier classifier({}, data.schema, kClasses);
  return {classifier, noisy, {model}};
}

TEST(LabelNoise, FindsEvenNoise) {
  const LabelNoise noise =
      estimate([](Index truth, Random& random) { return truth + 1 + random.below(3); });
  EXPECT_NEAR(noise.likelihoods(2)[2], 0.8, 0.02);
  EXPECT_NEAR(noise.likelihoods(2)[1], 0.2 / 3, 0.01);
  EXPECT_EQ(noise.likelihoods(2)[1], noise.likelihoods(0)[3]);
}

TEST(LabelNoise, FindsWhichClassesAreConfused) {
  const LabelNoise noise = estimate([](Index truth, Random&) { return truth + 1; });
  EXPECT_NEAR(noise.likelihoods(2)[1], 0.2, 0.03);
  EXPECT_LT(noise.likelihoods(1)[2], 0.002);
}

TEST(AucInterval, CoversTheTrueAreaNineteenTimesInTwenty) {
  // This is the AUC of two unit normal distributions whose means are 1.5 apart.
  const double truth = std::erfc(-1.5 / 2) / 2;
  constexpr int kTrials = 1000;
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Random random({}, trial);
    std::vector<double> scores(400);
    std::vector<std::int32_t> positive(scores.size());
    std::fill_n(positive.begin(), 40, 1);
    for (std::size_t row = 0; row < scores.size(); ++row) {
      scores[row] = random.normal() + 1.5 * positive[row];
    }
    const auto [low, high] = auc_interval(scores, positive);
    covered += low < truth && truth < high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.95 * kTrials, 0.02 * kTrials);
}

}  // namespace
}  // namespace nestgrad::testing
