#include "data/holdout.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "nestgrad/core/error.h"

namespace nestgrad::testing {
namespace {

using Source = Holdout::Source;

/// A row's only feature is its number. Every tenth row has label 1. Each group is a range of rows.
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

}  // namespace
}  // namespace nestgrad::testing
