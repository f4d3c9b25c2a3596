#include <gtest/gtest.h>

#include <Eigen/LU>
#include <cmath>

#include "support/trial.h"

// Each CODA solver is run under the assumptions of its theorem, on a problem whose answer is known.

namespace nestgrad::testing {
namespace {

/// F = curve_a a^2 / 2 + a b - curve_b b^2 / 2 + slope_a a + slope_b b, for x and y in [-1.5, 1.5].
/// If x is composed then a = E sin x, which makes F nonconvex near the start, and otherwise a = x.
/// Likewise b is E sin y or y.
struct Game {
  Composition composition;
  double curve_a, curve_b, slope_a, slope_b;
  double start = 1.3;

  bool composes_x() const { return composition != Composition::kDual; }
  bool composes_y() const { return composition != Composition::kPrimal; }

  Eigen::Vector2d saddle() const {
    const Eigen::Vector2d ab =
        Eigen::Matrix2d{{curve_a, 1}, {1, -curve_b}}.inverse() * -Eigen::Vector2d(slope_a, slope_b);
    return {composes_x() ? std::asin(ab[0]) : ab[0], composes_y() ? std::asin(ab[1]) : ab[1]};
  }
};

class SineGame final : public CompositionalProblem<double> {
 public:
  explicit SineGame(const Game& game)
      : CompositionalProblem(
            {game.composition, Set::box(1, -1.5, 1.5), Set::box(1, -1.5, 1.5), 2, 2, 2}),
        game_(game) {}

  void initialize(View<double> x, View<double> y) override {
    x[0] = game_.composes_x() ? game_.start : 0;
    y[0] = game_.composes_y() ? game_.start : 0;
  }
  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override {
    const double weight = at.weight * noisy_size(batch);
    if (game_.composes_x()) sum[0] += weight * std::sin(at.x[0]);
    if (game_.composes_y()) sum[1] += weight * std::sin(at.y[0]);
  }
  void outer(const Batch& batch, ConstView<double> z, const Point<double>& at, View<double> sum_z,
             Gradient<double> sum) override {
    const double a = game_.composes_x() ? z[0] : at.x[0], b = game_.composes_y() ? z[1] : at.y[0];
    const double in_a =
        at.weight * (batch.size() * (game_.curve_a * a + b) + noisy_size(batch) * game_.slope_a);
    const double in_b =
        at.weight * (batch.size() * (a - game_.curve_b * b) + noisy_size(batch) * game_.slope_b);
    if (game_.composes_x() || sum.wants_x()) (game_.composes_x() ? sum_z[0] : sum.x[0]) += in_a;
    if (game_.composes_y() || sum.wants_y()) (game_.composes_y() ? sum_z[1] : sum.y[0]) += in_b;
  }
  void pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                Gradient<double> sum) override {
    const double weight = at.weight * noisy_size(batch);
    if (game_.composes_x() && sum.wants_x()) sum.x[0] += weight * std::cos(at.x[0]) * u[0];
    if (game_.composes_y() && sum.wants_y()) sum.y[0] += weight * std::cos(at.y[0]) * u[1];
  }

 private:
  /// Row 0 counts as 0.5, and row 1 as 1.5.
  static double noisy_size(const Batch& batch) {
    return 0.5 * batch.size() + std::count(batch.rows.begin(), batch.rows.end(), 1);
  }

  Game game_;
};

Eigen::Vector2d solve(const Game& game, const Settings& settings) {
  const Settings common{{"run.steps", 20000},
                        {"run.metrics_every", 20000},
                        {"solver.batch", 16},
                        {"solver.output", "average"}};
  Trial run(std::make_unique<SineGame>(game), common + settings);
  const Answer<double> answer = run.run().solver().answer();
  return {answer.x[0], answer.y[0]};
}

constexpr double kTolerance = 0.01;
const Game kStronglyConcave{Composition::kPrimal, 0, 1, 0.2, -0.5};
const Game kConcave{Composition::kPrimal, 1, 0, 0, -0.5};
const Game kStronglyConvex{Composition::kDual, 1, 0, -0.5, -0.2};
const Game kConvex{Composition::kDual, 0, 1, -0.5, 0};

TEST(Theorem1, NonconvexStronglyConcave) {
  EXPECT_LT(distance(solve(kStronglyConcave, {{"solver.kind", "coda-primal"}}),
                     kStronglyConcave.saddle()),
            kTolerance);
}

TEST(Theorem2, NonconvexConcave) {
  const Settings settings{
      {"solver.kind", "coda-primal"}, {"solver.eta_x", 0.005}, {"solver.eta_y", 0.02}};
  EXPECT_LT(distance(solve(kConcave, settings), kConcave.saddle()), kTolerance);
}

TEST(Theorem3, StronglyConvexNonconcave) {
  EXPECT_LT(
      distance(solve(kStronglyConvex, {{"solver.kind", "coda-dual"}}), kStronglyConvex.saddle()),
      kTolerance);
}

TEST(Theorem4, ConvexNonconcaveWithinTheBiasOfAlpha) {
  const auto with = [](double alpha) {
    return solve(kConvex, {{"solver.kind", "coda-dual"},
                           {"solver.eta_x", 0.02},
                           {"solver.eta_y", 0.005},
                           {"solver.alpha", alpha}});
  };
  Game regularised = kConvex;
  regularised.curve_a = 0.2;
  EXPECT_LT(distance(with(0.2), regularised.saddle()), kTolerance);
  EXPECT_LT(distance(with(0.002), kConvex.saddle()), kTolerance);
}

TEST(Theorem5, WeaklyConvexWeaklyConcave) {
  const Game game{Composition::kBoth, 1, 1, -0.8, -0.2};
  const Settings settings{{"solver.kind", "coda-pd"},
                          {"solver.eta_x", 0.01},
                          {"solver.eta_y", 0.01},
                          {"solver.prox", 4},
                          {"solver.stage_steps", 50}};
  EXPECT_LT(distance(solve(game, settings), game.saddle()), kTolerance);
  EXPECT_LT(distance(solve(game, settings + Settings{{"solver.output", "sampled"}}), game.saddle()),
            0.05);
}

TEST(Theorem5, ItsInnerSolverOnAStronglyConvexStronglyConcaveProblem) {
  const Game game{Composition::kBoth, 3, 3, -1.1, 0.3, 0.5};
  EXPECT_LT(distance(solve(game, {{"solver.kind", "coda-scsc"}}), game.saddle()), kTolerance);
}

const Settings kPlus{{"solver.kind", "coda-primal-plus"},
                     {"solver.prox", 2},
                     {"solver.stage_steps", 32},
                     {"solver.batch", 4},
                     {"solver.refresh_batch", 64}};

TEST(Theorem6, NonconvexStronglyConcaveWithVarianceReduction) {
  EXPECT_LT(distance(solve(kStronglyConcave, kPlus), kStronglyConcave.saddle()), kTolerance);
}

TEST(Theorem7, NonconvexConcaveWithinTheBiasOfTheSmoothing) {
  const auto with = [](double m) {
    return solve(kConcave, kPlus + Settings{{"solver.dual_smoothing", m}});
  };
  Game smoothed = kConcave;
  smoothed.curve_b = 0.2;
  EXPECT_LT(distance(with(0.1), smoothed.saddle()), kTolerance);
  EXPECT_LT(distance(with(0.001), kConcave.saddle()), kTolerance);
}

/// The problem is to minimize exp(E (x +- 1)) - x. The minimum is at x = 0.
class Exponential final : public CompositionalProblem<double> {
 public:
  Exponential()
      : CompositionalProblem({Composition::kPrimal, Set::free(1), Set::free(0), 1, 2, 0}) {}

  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override {
    for (const Index row : batch.rows) sum[0] += at.weight * (at.x[0] + (row == 0 ? -1 : 1));
  }
  void outer(const Batch& batch, ConstView<double> z, const Point<double>& at, View<double> sum_z,
             Gradient<double> sum) override {
    sum_z[0] += at.weight * batch.size() * std::exp(z[0]);
    sum.x[0] -= at.weight * batch.size();
  }
  void pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                Gradient<double> sum) override {
    sum.x += at.weight * batch.size() * u;
  }
};

TEST(Tracking, RemovesTheBiasOfThePlugInEstimate) {
  const auto with = [](double beta) {
    Trial run(std::make_unique<Exponential>(), {{"solver.beta", beta},
                                                {"solver.batch", 1},
                                                {"solver.eta_x", 0.002},
                                                {"run.steps", 200000},
                                                {"solver.output", "average"}});
    return run.run().solver().answer().x[0];
  };
  // Without tracking, the solver stops where E exp(x +- 1) = 1, which is at x = -0.43.
  EXPECT_NEAR(with(1), -std::log(std::cosh(1)), 0.02);
  EXPECT_NEAR(with(0.01), 0, 0.02);
}

TEST(SampledOutput, OfCodaPdIsAnAnchorWithARisingWeight) {
  constexpr int kSeeds = 3000;
  std::vector<double> shares(3);
  for (Index seed = 0; seed < kSeeds; ++seed) {
    Trial run(std::make_unique<SineGame>(kConcave), {{"solver.kind", "coda-pd"},
                                                     {"solver.stage_steps", 3},
                                                     {"solver.batch", 1},
                                                     {"solver.output", "sampled"},
                                                     {"solver.anchor_power", 0.9},
                                                     {"run.steps", 7},
                                                     {"run.seed", seed},
                                                     {"checkpoint.every_steps", 3}});
    const double answer = run.run().solver().answer().y[0];
    for (int k = 0; k < 3; ++k) {
      if (run.checkpoints.at(k).get<double>("solver/y")[0] == answer) shares[k] += 1.0 / kSeeds;
    }
  }
  const double total = 1 + std::pow(2, 0.9) + std::pow(3, 0.9);
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(shares[k], std::pow(k + 1, 0.9) / total, 0.03) << k;
}

}  // namespace
}  // namespace nestgrad::testing
