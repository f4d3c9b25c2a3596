#include "problems/portfolio/weight_bounds.h"

#include <gtest/gtest.h>

#include "nestgrad/core/random.h"

namespace nestgrad::testing {
namespace {

Vector<double> normal_point(Index size, double scale, Random& random) {
  Vector<double> point(size);
  for (double& value : point) value = scale * random.normal();
  return point;
}

WeightBounds random_bounds(Index size, Index groups, Random& random) {
  WeightBounds bounds(size);
  for (Index g = 0; g < groups; ++g)
    bounds.groups.push_back({{}, random.uniform() / groups, (1 + random.uniform()) / groups});
  for (Index i = 0; i < size; ++i) {
    bounds.lower[i] = random.below(2) * random.uniform() / size;
    bounds.upper[i] = bounds.lower[i] + random.below(4) * 2.0 / size;
    if (groups > 0) bounds.groups[i % groups].members.push_back(i);
  }
  return bounds;
}

void expect_within(const WeightBounds& bounds, const Vector<double>& weights) {
  EXPECT_NEAR(weights.sum(), 1, 1e-11);
  EXPECT_GE((weights - bounds.lower).minCoeff(), -1e-15);
  EXPECT_LE((weights - bounds.upper).maxCoeff(), 1e-15);
  for (const WeightBounds::Group& group : bounds.groups) {
    EXPECT_GE(weights(group.members).sum(), group.lower - 1e-11);
    EXPECT_LE(weights(group.members).sum(), group.upper + 1e-11);
  }
}

TEST(WeightBounds, ProjectOntoACappedSimplex) {
  WeightBounds bounds(4);
  bounds.upper.setConstant(0.5);
  const Vector<double> nearest = bounds.nearest(Eigen::Vector4d(2, 0.4, 0.3, -1));
  EXPECT_TRUE(nearest.isApprox(Eigen::Vector4d(0.5, 0.3, 0.2, 0)));
}

/// p is the projection of v exactly if p maximizes (v - p) . w over the set. The projection and
/// the greedy maximum share no code, so each checks the other.
TEST(WeightBounds, TheProjectionAndTheBestVertexAgree) {
  Random random(RandomKey{1});
  Index feasible = 0;
  for (Index trial = 0; trial < 600; ++trial) {
    const WeightBounds bounds = random_bounds(4 + random.below(30), trial % 4, random);
    if (!bounds.obstacle().empty()) continue;
    ++feasible;
    const Vector<double> point = normal_point(bounds.size(), std::pow(10, trial % 5 - 2), random);
    const Vector<double> nearest = bounds.nearest(point), best = bounds.best_for(point - nearest);
    expect_within(bounds, nearest);
    expect_within(bounds, best);
    EXPECT_NEAR((point - nearest).dot(best - nearest), 0, 1e-9);
  }
  EXPECT_GT(feasible, 300);
}

TEST(WeightBounds, TenCapsOfATenthLeaveOnePoint) {
  WeightBounds bounds(10);
  bounds.upper.setConstant(0.1);
  ASSERT_EQ(bounds.obstacle(), "");
  Random random(RandomKey{2});
  EXPECT_TRUE(bounds.nearest(normal_point(10, 1, random)).isApprox(bounds.upper));
  EXPECT_NE(bounds.only({0, 1, 2}).obstacle(), "");
}

}  // namespace
}  // namespace nestgrad::testing
