#include "nestgrad/core/batch.h"

#include <gtest/gtest.h>

#include <numeric>

#include "distributed/collective.h"

namespace nestgrad {
namespace {

std::vector<Index> drawn(const Population& population, const RandomKey& key, Index first,
                         Index count) {
  std::vector<Index> rows(count);
  population.draw(key, first, rows);
  return rows;
}

TEST(Population, IsUniform) {
  std::vector<double> counts(10);
  for (const Index row : drawn(10, {5}, 0, 100000)) ++counts.at(row);
  double chi_squared = 0;
  for (const double count : counts) chi_squared += (count - 1e4) * (count - 1e4) / 1e4;
  EXPECT_LT(chi_squared, 27.9);  // The 99.9% point, at 9 degrees of freedom.
}

TEST(Population, DrawsDependOnSeedStreamAndStep) {
  const RandomKey key{1};
  for (const RandomKey& other : {RandomKey{2}, key.child("other"), key.at_step(1)}) {
    EXPECT_NE(drawn(1000, key, 0, 8), drawn(1000, other, 0, 8));
  }
}

TEST(Population, TheRanksPartsJoinToTheMinibatchOfOneRank) {
  for (const Population& population : {Population(50), Population::balanced({{1, 2, 3}, {7}})}) {
    for (const int workers : {1, 2, 3, 20}) {
      std::vector<Index> joined;
      for (int worker = 0; worker < workers; ++worker) {
        const IndexRange share = range_of(13, {worker, worker + 1}, workers, 2);
        EXPECT_TRUE(share.first % 2 == 0 || share.size() == 0);
        for (const Index row : drawn(population, {9}, share.first, share.size()))
          joined.push_back(row);
      }
      EXPECT_EQ(joined, drawn(population, {9}, 0, 13));
    }
  }
}

TEST(Population, BalancesStrataEvenInBatchesOfOne) {
  const Population population = Population::balanced({{0, 0, 0, 0, 0}, {1}});
  const std::vector<Index> batch = drawn(population, {}, 0, 100);
  EXPECT_EQ(std::accumulate(batch.begin(), batch.end(), Index{0}), 50);
  Index rare = 0;
  for (Index step = 0; step < 4000; ++step) rare += drawn(population, {.step = step}, 0, 1)[0];
  EXPECT_NEAR(rare, 2000, 120);
}

}  // namespace
}  // namespace nestgrad
