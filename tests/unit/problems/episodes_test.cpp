#include "problems/maml/episodes.h"

#include <gmock/gmock.h>

#include <set>

#include "nestgrad/core/error.h"

namespace nestgrad::testing {
namespace {

/// Returns a data set in which each class of each task has `sizes[task][label]` rows.
Dataset tasks_of(const std::vector<std::vector<Index>>& sizes) {
  Dataset data;
  for (std::int32_t task = 0; task < std::ssize(sizes); ++task) {
    data.groups.names.push_back("task" + std::to_string(task));
    for (std::int32_t label = 0; label < std::ssize(sizes[task]); ++label) {
      data.rows += sizes[task][label];
      data.groups.codes.resize(data.rows, task);
      data.labels.codes.resize(data.rows, label);
    }
  }
  return data;
}

TEST(Episodes, KeepTheQueryApartFromTheSupportAndWithinOneTask) {
  const Dataset data = tasks_of({{9, 9, 9}, {3, 2, 9, 4, 9}, {9, 9}});
  std::string notices;
  Episodes episodes(data, {.ways = 3, .shots = 2, .queries = 3},
                    [&](const std::string& notice) { notices += notice; });
  EXPECT_THAT(episodes.names(), ::testing::ElementsAre("task0", "task1"));
  EXPECT_THAT(notices, ::testing::HasSubstr("'task2'"));

  std::set<std::pair<std::int32_t, std::int32_t>> all_pairings;
  for (Index i = 0; i < 200; ++i) {
    const Episodes::Episode episode = episodes.draw(1, Random({}, i), true);
    const std::set support(episode.support().rows.begin(), episode.support().rows.end());
    ASSERT_EQ(support.size(), 6);
    ASSERT_EQ(episode.all.size(), 15);
    for (const Index row : episode.all.rows.subspan(6)) EXPECT_FALSE(support.contains(row));
    std::set<std::pair<std::int32_t, std::int32_t>> pairings;
    for (const Index row : episode.all.rows) {
      EXPECT_EQ(data.groups.codes[row], 1);
      pairings.emplace(data.labels.codes[row], episode.examples.labels[row]);
    }
    EXPECT_EQ(pairings.size(), 3);
    all_pairings.merge(pairings);
  }
  // Each of the four classes that have more rows than shots gets each of the three labels.
  EXPECT_EQ(all_pairings.size(), 4 * 3);
}

TEST(Episodes, RefuseTasksThatAreAllTooSmall) {
  EXPECT_THROW(Episodes(tasks_of({{9, 9}, {9, 1, 9}}), {.ways = 3}, {}), InputError);
}

}  // namespace
}  // namespace nestgrad::testing
