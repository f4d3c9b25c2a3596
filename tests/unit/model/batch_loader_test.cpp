#include "model/batch_loader.h"

#include <gtest/gtest.h>

#include <numeric>
#include <set>

namespace nestgrad::testing {
namespace {

using Pixels = std::vector<float>;

/// Copies of an image whose pixels are 1 2 3 / 4 5 6 / 7 8 9.
class Feeding : public ::testing::Test {
 protected:
  Feeding() {
    data_.rows = 100;
    for (Index i = 0; i < 9 * data_.rows; ++i) data_.bytes.push_back(1 + i % 9);
  }

  std::vector<Pixels> seen(const Augmentation& augmentation, const InputBatch& sample) {
    BatchLoader loader(schema_, augmentation, data_.rows);
    const ConstMatrix inputs = loader.inputs(data_, sample);
    std::vector<Pixels> images;
    for (Index i = 0; i < inputs.rows; ++i) images.emplace_back(inputs[i], inputs[i] + 9);
    return images;
  }
  std::set<Pixels> kinds_seen(const Augmentation& augmentation, const InputBatch& sample) {
    const std::vector<Pixels> images = seen(augmentation, sample);
    return {images.begin(), images.end()};
  }

  Schema schema_{{3, 3}, {}, {}, {}, Pixels(9, 0), Pixels(9, 1)};
  Dataset data_;
  const std::vector<Index> rows_ = row_numbers(100);
  const Batch batch_{rows_, 0, 100, {}};
  const Pixels plain_{1, 2, 3, 4, 5, 6, 7, 8, 9};
};

TEST_F(Feeding, FlipsAboutHalfOfABatch) {
  EXPECT_EQ(kinds_seen({.flip = true}, batch_), (std::set{plain_, {3, 2, 1, 6, 5, 4, 9, 8, 7}}));
  EXPECT_NEAR(std::ranges::count(seen({.flip = true}, batch_), plain_), 50, 15);
}

TEST_F(Feeding, CropsAtEveryOffsetAndRepeatsTheEdge) {
  const std::set<Pixels> images = kinds_seen({.crop = 1}, batch_);
  EXPECT_EQ(images.size(), 9);
  EXPECT_TRUE(images.contains({1, 1, 2, 1, 1, 2, 4, 4, 5}));
  EXPECT_TRUE(images.contains({4, 5, 6, 7, 8, 9, 7, 8, 9}));
}

TEST_F(Feeding, LeavesRowsThatAreOnlyScored) {
  EXPECT_EQ(kinds_seen({1, true}, rows_), std::set<Pixels>{plain_});
}

TEST_F(Feeding, DependsOnTheStepButNotOnTheSplit) {
  const std::vector<Pixels> whole = seen({1, true}, batch_);
  EXPECT_EQ(seen({1, true}, batch_.slice(60, 40)), std::vector(whole.begin() + 60, whole.end()));
  EXPECT_NE(seen({1, true}, Batch{rows_, 0, 100, batch_.key.at_step(1)}), whole);
}

TEST_F(Feeding, HasEightOrientations) {
  std::set<Pixels> images;
  InputBatch sample(rows_);
  for (; sample.orientation < 8; ++sample.orientation) images.merge(kinds_seen({}, sample));
  EXPECT_EQ(images.size(), 8);
  EXPECT_TRUE(images.contains({7, 4, 1, 8, 5, 2, 9, 6, 3}));
}

}  // namespace
}  // namespace nestgrad::testing
