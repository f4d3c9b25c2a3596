#include "problems/mixture/gradient_matching.h"

#include <gtest/gtest.h>

namespace nestgrad {
namespace {

constexpr Index kSources = 4, kReplicates = 16, kWidth = 2000;

/// Source j has the gradient `signal` times a random vector, and its noise grows with j. The target
/// is 0.6 of source 3 and 0.4 of source 1.
Eigen::MatrixXf noisy_sketches(float signal) {
  Random random(RandomKey{7});
  const auto normal = [&](Index columns) -> Eigen::MatrixXf {
    return Eigen::MatrixXf::NullaryExpr(kWidth, columns, [&] { return random.normal(); });
  };
  Eigen::MatrixXf means = signal * normal(kSources + 1);
  means.col(kSources) = 0.6F * means.col(3) + 0.4F * means.col(1);
  Eigen::MatrixXf sketches(kWidth, kReplicates * (kSources + 1));
  for (Index k = 0; k < sketches.cols(); ++k) {
    const Index set = k % (kSources + 1);
    sketches.col(k) = means.col(set) + static_cast<float>(1 + set) * normal(1);
  }
  return sketches;
}

TEST(GradientMatching, RecoversABlendOfSourcesWhoseNoiseDiffers) {
  const MatchedWeights found = match_gradients(noisy_sketches(2), kSources, 0, {});
  const Eigen::Vector4d truth(0, 0.4, 0, 0.6);
  EXPECT_LT((found.values - truth).cwiseAbs().maxCoeff(), 0.04);
  EXPECT_LT((found.high - found.low).maxCoeff(), 0.1);
}

TEST(GradientMatching, DoesNotCollapseOnPureNoise) {
  const MatchedWeights found = match_gradients(noisy_sketches(0), kSources, 0, {});
  EXPECT_LT(found.values.maxCoeff(), 0.6);
  EXPECT_GT((found.high - found.low).maxCoeff(), 0.25);
}

}  // namespace
}  // namespace nestgrad
