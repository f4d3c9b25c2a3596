#include <gtest/gtest.h>

#include <map>
#include <set>

#include "data/holdout.h"
#include "loop/plateau.h"
#include "model/cross_entropy.h"
#include "model/prediction/calibration.h"
#include "nestgrad/core/error.h"

namespace nestgrad::testing {
namespace {

using Source = Holdout::Source;

/// A row's one feature is its number. Every tenth row has label 1, and groups come in runs.
Data numbered_rows(Index rows, Index groups) {
  Data data;
  Dataset& set = data.train;
  set.rows = rows;
  set.shape = {1};
  set.numbers.resize(rows);
  set.labels.names = {"0", "1"};
  set.groups.names.resize(groups);
  for (Index row = 0; row < rows; ++row) {
    set.numbers[row] = static_cast<float>(row);
    set.labels.codes.push_back(row % 10 == 0 ? 1 : 0);
    set.groups.codes.push_back(static_cast<std::int32_t>(row * groups / rows));
  }
  return data;
}

std::set<Index> numbers_in(const Dataset& set) {
  std::set<Index> numbers;
  set.for_each_row([&](const Dataset& block, Index there, Index row) {
    const auto number = static_cast<Index>(block.at(there, 0, 1));
    EXPECT_EQ(set.labels.codes[row], number % 10 == 0 ? 1 : 0);
    numbers.insert(number);
  });
  return numbers;
}

TEST(Holdout, TakesTheSameShareOfEachLabelInEachGroup) {
  const Data data = numbered_rows(1000, 4);
  const Data view = Holdout{Source::kTrainingRows, 0.2}.split(data, {1}, true);
  std::set<Index> all = numbers_in(view.train), held = numbers_in(view.test);
  std::map<std::pair<Index, bool>, Index> counts;
  for (const Index row : held) ++counts[{row / 250, row % 10 == 0}];
  ASSERT_EQ(counts.size(), 8);
  for (const auto& [stratum, count] : counts) EXPECT_EQ(count, stratum.second ? 5 : 45);
  EXPECT_NE(held, numbers_in(Holdout{Source::kTrainingRows, 0.2}.split(data, {2}, true).test));
  EXPECT_EQ(all.size(), 800);
  all.merge(held);
  EXPECT_EQ(all.size(), 1000);
}

TEST(Holdout, TakesWholeTasks) {
  const Data data = numbered_rows(1000, 10);
  const Data view = Holdout{Source::kTrainingTasks, 0.2}.split(data, {1}, true);
  EXPECT_EQ(view.test.rows, 200);
  EXPECT_EQ(std::set(view.test.groups.codes.begin(), view.test.groups.codes.end()).size(), 2);
}

TEST(Holdout, RefusesTooFewRows) {
  const Holdout holdout{Source::kTrainingRows, 0.2};
  EXPECT_THROW(holdout.split(numbered_rows(40, 1), {1}, true), InputError);
}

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

TEST(Calibration, RecoversALogisticLaw) {
  Random random({3});
  std::vector<double> scores;
  std::vector<std::int32_t> sides;
  for (int i = 0; i < 50000; ++i) {
    scores.push_back(random.normal());
    sides.push_back(random.uniform() < sigmoid(2 * scores.back() - 3) ? 1 : 0);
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
  const Calibration parted = Calibration::fit(std::vector{-9.0, -8.0, 8.0, 9.0}, sides);
  EXPECT_NEAR(parted.probability(8.5), 0.75, 0.01);
  EXPECT_TRUE(parted.flags(1) && !parted.flags(-1));
  for (const auto& scores : {std::vector{2.0, 1.0, 0.0, -1.0}, std::vector(4, 1.0)}) {
    const Calibration useless = Calibration::fit(scores, sides);
    EXPECT_NEAR(useless.probability(1), 0.5, 0.01);
    EXPECT_LT(useless.probability(0), useless.probability(1));
  }
}

}  // namespace
}  // namespace nestgrad::testing
