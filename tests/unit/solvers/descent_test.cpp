#include "solvers/step/descent.h"

#include <gtest/gtest.h>

#include "nestgrad/core/error.h"

namespace nestgrad::testing {
namespace {

/// The expected values are Algorithm 1 of Kingma and Ba, worked out for the gradients g and then 3
/// g.
TEST(Adam, TakesThePublishedSteps) {
  Descent<double> descent(StepScaling::kAdam, Set::free(2));
  const Vector<double> gradient = Eigen::Vector2d(1e3, -0.5);
  Vector<double> x = Vector<double>::Zero(2);
  descent.move(0, 0.1, gradient, x);
  EXPECT_LT((x - Eigen::Vector2d(-0.1, 0.1)).norm(), 1e-8);
  descent.move(1, 0.2, 3 * gradient, x);
  const double second = 0.2 * (0.9 + 3) / 1.9 / std::sqrt((0.999 + 9) / 1.999);
  EXPECT_LT((x - (0.1 + second) * Eigen::Vector2d(-1, 1)).norm(), 1e-8);
}

TEST(Adam, RefusesASetThatCouplesTheCoordinates) {
  EXPECT_NO_THROW(Descent<float>(StepScaling::kAdam, Set::free(2) * Set::box(1, 0, 1)));
  EXPECT_THROW(Descent<float>(StepScaling::kAdam, Set::free(2) * Set::simplex(3)), InputError);
  EXPECT_THROW(Descent<float>(StepScaling::kAdam, Set::ball(3, 1)), InputError);
}

}  // namespace
}  // namespace nestgrad::testing
