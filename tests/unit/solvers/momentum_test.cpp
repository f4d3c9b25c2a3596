#include "solvers/step/momentum.h"

#include <gtest/gtest.h>

#include <cmath>

#include "solvers/step/means.h"
#include "solvers/step/sums.h"

namespace nestgrad::testing {
namespace {

/// The gradient of g in y is 3 y + x + noise, where the test sets the noise of each minibatch.
class NoisyLine final : public BilevelProblem<double> {
 public:
  NoisyLine() : BilevelProblem({Set::free(1), 1}) {}

  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    sum.y[0] += at.weight * batch.size() * (3 * at.y[0] + at.x[0] + noise);
  }
  void upper(const Batch&, const Point<double>&, Gradient<double>) override {}

  double noise = 0;
};

/// Tracks that gradient along a path on which x and y jump about.
class TrackedGradient : public ::testing::Test {
 protected:
  /// Takes one step, and returns the estimate's error at the new point.
  double error_after_step(Momentum<double> momentum, double noise) {
    x.remember();
    y.remember();
    x.now[0] = 10 * std::sin(s.t + 1);
    y.now[0] = s.t * s.t - 7;
    problem.noise = noise;
    s.all_reduce_mean(
        sums, [&] { mean_lower(s, problem, s.draw(sampler), momentum.at(x, y), {.y = sums[0]}); });
    estimate.track(momentum, sums[0]);
    ++s.t;
    return estimate.value[0] - (3 * y.now[0] + x.now[0]);
  }

  static constexpr Index kBatch = 4;
  SingleRank rank;
  StepContext s{rank, {}, {}};
  NoisyLine problem;
  Sampler sampler{"rows", 0, kBatch};
  Sums<double> sums{1};
  Iterate<double> x{"x", 1}, y{"y", 1};
  MomentumEstimator<double> estimate{"d", 1};
};

/// With additive noise, the error follows e = (1 - eta) e + eta noise, however far the point moves.
/// A first noise of 5 and a later noise of 2 thus leave the error 2 + 3 (1 - eta)^t after step t.
TEST_F(TrackedGradient, HasAnErrorThatDoesNotDependOnThePath) {
  for (Index t = 0; t < 20; ++t) {
    EXPECT_NEAR(error_after_step(Momentum<double>::at_step(t, 0.25), t == 0 ? 5 : 2),
                2 + 3 * std::pow(0.75, t), 1e-10)
        << t;
  }
}

TEST_F(TrackedGradient, KeepsItsErrorWithFullMomentumAndForgetsItWithNone) {
  error_after_step(Momentum<double>::none(), 5);
  EXPECT_NEAR(error_after_step(Momentum<double>::full(), 100), 5, 1e-10);
  EXPECT_NEAR(error_after_step(Momentum<double>::none(), -1), -1, 1e-10);
}

TEST_F(TrackedGradient, EvaluatesTheOldPointOnlyWithMomentum) {
  error_after_step(Momentum<double>::from_eta(1), 0);
  EXPECT_EQ(s.counts.oracle_calls, kBatch);
  error_after_step(Momentum<double>::from_eta(0.5), 0);
  EXPECT_EQ(s.counts.oracle_calls, 3 * kBatch);
}

/// A moving average of the ramp G = t lags behind it by (1 - (1 - eta)^t) (1 - eta) / eta.
TEST(MomentumEstimator, LagsAsAMovingAverage) {
  MomentumEstimator<double> mean("m", 1);
  for (Index t = 0; t < 20; ++t) {
    mean.average(new_batch_weight(t, 0.25), Vector<double>::Constant(1, t));
    EXPECT_NEAR(t - mean.value[0], 3 * (1 - std::pow(0.75, t)), 1e-10) << t;
  }
}

TEST(MomentumEstimator, IsCheckpointedWithItsIterateUnderTheirNames) {
  Iterate<double> v("v", 1);
  MomentumEstimator<double> estimate("hR", 1);
  StateList list;
  v.state(list);
  estimate.state(list);
  v.now[0] = 1;
  v.remember();
  v.now[0] = 2;
  estimate.value[0] = 3;

  Snapshot snapshot;
  list.save("solver", snapshot);
  EXPECT_EQ(snapshot.get<double>("solver/v_old"), std::vector{1.0});
  EXPECT_EQ(snapshot.get<double>("solver/v"), std::vector{2.0});
  EXPECT_EQ(snapshot.get<double>("solver/hR"), std::vector{3.0});
}

}  // namespace
}  // namespace nestgrad::testing
