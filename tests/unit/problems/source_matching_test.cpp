#include "problems/mixture/source_matching.h"

#include <gtest/gtest.h>

#include <cmath>

#include "problems/mixture/simplex_ridge.h"

namespace nestgrad {
namespace {

/// A source has one feature, which is normal around `centre`. The log odds of label 1 are
/// `slope` * feature + `offset`.
struct Normal {
  double centre = 0;
  double slope = 2;
  double offset = 0;

  float log_chance(double feature, int label) const {
    return static_cast<float>(-std::log1p(std::exp((1 - 2 * label) * (slope * feature + offset))));
  }
};

/// Draws equally many rows from each of `drawn`, and scores them as an exact discriminator would.
ScoredRows exact_scores(const std::vector<Normal>& sources, const std::vector<Normal>& drawn,
                        Index rows, Random& random) {
  const Index count = std::ssize(sources);
  ScoredRows scored{Eigen::ArrayXXf(count, rows), Eigen::ArrayXXf(count, rows),
                    Eigen::ArrayXXf(2, rows), std::vector<std::int32_t>(rows)};
  for (Index i = 0; i < rows; ++i) {
    const Normal& own = drawn[random.below(std::ssize(drawn))];
    const double feature = own.centre + random.normal();
    scored.labels[i] = random.uniform() < std::exp(own.log_chance(feature, 1)) ? 1 : 0;
    for (Index j = 0; j < count; ++j) {
      scored.gate(j, i) = static_cast<float>(-std::pow(feature - sources[j].centre, 2) / 2);
      scored.experts(j, i) = sources[j].log_chance(feature, scored.labels[i]);
    }
    scored.gate.col(i) -= std::log(scored.gate.col(i).exp().sum());
    // A trained expert of shuffled labels keeps some of the shared rule.
    for (const int c : {0, 1})
      scored.own_expert(c, i) = Normal{0, own.slope + 0.1, own.offset}.log_chance(feature, c);
  }
  return scored;
}

SourceMatch match_of(const std::vector<Normal>& sources, const std::vector<Normal>& target,
                     Index seed) {
  Random random(RandomKey(), seed);
  SourceMatching matching(Vector<double>::Constant(std::ssize(sources), 1000));
  for (const Normal& source : sources)
    matching.add_source(exact_scores(sources, {source}, 1000, random));
  return matching.match(exact_scores(sources, target, 150, random), 0, RandomKey().at_step(seed));
}

TEST(SourceMatching, IntervalsHoldTheTrueBlendNineTimesInTen) {
  constexpr Index kSamples = 200;
  const std::vector<Normal> sources{{.centre = -1}, {.centre = 1}};
  Index held = 0;
  for (Index seed = 0; seed < kSamples; ++seed) {
    const MatchedWeights found =
        match_of(sources, {sources[0], sources[0], sources[0], sources[1]}, seed).weights;
    held += found.low[0] <= 0.75 && 0.75 <= found.high[0] ? 1 : 0;
  }
  EXPECT_NEAR(static_cast<double>(held) / kSamples, 0.9, 0.06);
}

TEST(SourceMatching, DropsShuffledAndContraryLabelsEvenIfTheirRowsAreLikeTheTargets) {
  using enum SourceMatch::Standing;
  const std::vector<Normal> sources{{.slope = 0}, {.slope = -2}, {.centre = 1}, {.centre = 1}};
  for (Index seed = 0; seed < 20; ++seed) {
    const SourceMatch match = match_of(sources, {Normal{}}, seed);
    EXPECT_EQ(match.standings, (std::vector{kUninformative, kMisleading, kSound, kSound}));
    EXPECT_EQ(match.weights.values.head(2).sum(), 0);
  }
}

TEST(SourceMatching, KeepsSourcesThatHaveOneClassOrNearlySo) {
  const std::vector<Normal> sources{{.offset = -40}, {.offset = -7}, {}};
  for (Index seed = 0; seed < 20; ++seed) {
    for (const SourceMatch::Standing standing : match_of(sources, sources, seed).standings)
      EXPECT_NE(standing, SourceMatch::Standing::kUninformative);
  }
}

TEST(SimplexRidge, MeetsTheConditionsOfOptimality) {
  Random random(RandomKey{});
  for (int trial = 0; trial < 300; ++trial) {
    const Index rows = random.below(6), columns = 1 + random.below(12);
    const double scale = std::pow(10, 4 * random.uniform() - 1);
    Eigen::MatrixXd a(rows, columns);
    Vector<double> b(rows), ease(columns);
    for (double& entry : a.reshaped()) entry = scale * random.normal();
    for (double& entry : b) entry = scale * random.normal();
    for (double& entry : ease) entry = std::pow(10, -4 * random.uniform());
    const Vector<double> w = ridge_on_simplex(a, b, ease);
    ASSERT_GE(w.minCoeff(), 0);
    ASSERT_NEAR(w.sum(), 1, 1e-12);
    // For a convex function on the simplex, this gap bounds the distance from the least value.
    const Vector<double> half_gradient = a.transpose() * (a * w - b) + w.cwiseQuotient(ease);
    const double value = (a * w - b).squaredNorm() + w.dot(w.cwiseQuotient(ease));
    EXPECT_LT(half_gradient.dot(w) - half_gradient.minCoeff(), 1e-4 * value) << trial;
  }
}

}  // namespace
}  // namespace nestgrad
