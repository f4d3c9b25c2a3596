#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "distributed/serialization.h"
#include "distributed/shared_pages.h"
#include "ranks/world.h"
#include "solvers/step/sums.h"

namespace nestgrad::testing {
namespace {

/// Returns a random term of either sign. The magnitudes span a factor of 2^60.
float random_term(Index slot, Index entry, float scale) {
  Random random({.seed = static_cast<std::uint64_t>(entry)}, slot);
  return scale *
         std::ldexp(static_cast<float>(random.normal()), -static_cast<int>(random.below(60)));
}

constexpr Index kSlots = 16, kEntries = 3000;

/// Sums two vectors of such terms in one reduction. Their scales are `scale` and its inverse.
Vector<float> reproducible_sum(Collective& collective, float scale) {
  StepContext s(collective, {.reproducible = true, .parts = kSlots}, {});
  Sampler minibatch("any", 10, kSlots);
  Sums<float> sums{kEntries, kEntries};
  s.all_reduce_mean(sums, [&] {
    const Batch batch = s.draw(minibatch);
    for (Index slot = batch.first_slot; slot < batch.first_slot + batch.size(); ++slot) {
      for (Index i = 0; i < kEntries; ++i) {
        sums[0][i] += random_term(slot, i, scale);
        sums[1][i] += random_term(slot, i, 1 / scale);
      }
    }
  });
  EXPECT_EQ(s.counts.samples, kSlots);
  Vector<float> both(2 * kEntries);
  both << sums[0], sums[1];
  return both;
}

TEST(ReproducibleSum, HasTheSameBitsOnAnyRanksAndIsAccurateAtAnyScale) {
  for (const float scale : {1.0F, 1e15F}) {
    SingleRank alone;
    const Vector<float> sum = reproducible_sum(world(), scale);
    EXPECT_EQ(sum, reproducible_sum(alone, scale));
    for (Index i = 0; i < sum.size(); ++i) {
      const float own_scale = i < kEntries ? scale : 1 / scale;
      long double exact = 0;
      for (Index slot = 0; slot < kSlots; ++slot)
        exact += random_term(slot, i % kEntries, own_scale);
      ASSERT_NEAR(sum[i], exact, 6e-8 * std::abs(exact) + 1e-12 * own_scale) << i;
    }
  }
}

TEST(ReproducibleSum, KeepsWhatIsNotFinite) {
  for (const float bad : {NAN, INFINITY}) {
    StepContext s(world(), {.reproducible = true}, {});
    Sampler minibatch("any", 10, 1);
    Sums<float> sums{2};
    s.all_reduce_mean(sums, [&] { sums[0][1] = s.draw(minibatch).size() > 0 ? bad : 1; });
    EXPECT_FALSE(std::isfinite(sums[0][1]));
  }
}

TEST(ShardedDraw, GivesEachRankItsOwnRowsOfTheSameMinibatch) {
  constexpr Index kRows = 11;  // The rare stratum lies in one shard, and the shards are unequal.
  const Population rows = Population::balanced({{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {10}});
  for (const bool aggregator_samples : {true, false}) {
    const ClusterOptions options{.aggregator_samples = aggregator_samples};
    StepContext s(world(), options, {});
    Sampler sharded("rows", rows.sharded(kRows), 9), plain("rows", rows, 9);
    const IndexRange held = options.share(world(), kRows);
    for (; s.t < 20; ++s.t) {
      const Batch batch = s.draw(sharded);
      const std::vector<Index> own(batch.rows.begin(), batch.rows.end());
      for (const Index row : own) EXPECT_TRUE(row >= held.first && row < held.end);
      EXPECT_TRUE(
          std::ranges::equal(own, s.all_rows(sharded).subspan(batch.first_slot, own.size())));
      std::vector<Index> all;
      for (const auto& part : all_gather_objects(world(), own)) {
        all.insert(all.end(), part.begin(), part.end());
      }
      EXPECT_TRUE(std::ranges::is_permutation(all, s.all_rows(plain)));
    }
  }
}

TEST(Pages, ReachEveryRankWhole) {
  for (const std::size_t count : {0, 7, 5'000'003}) {  // The last is sent in two pieces.
    Pages<std::int32_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    Pages<std::int32_t> values = world().is_aggregator() ? expected : Pages<std::int32_t>();
    EXPECT_TRUE(share_per_node(world(), values));
    EXPECT_TRUE(values == expected);
  }
}

}  // namespace
}  // namespace nestgrad::testing
