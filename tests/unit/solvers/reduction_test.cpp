#include <gmock/gmock.h>

#include "solvers/catalog.h"
#include "support/golden.h"
#include "support/row_weights.h"
#include "support/trial.h"

// Each test runs two configurations that are mathematically the same, and compares their
// trajectories.

namespace nestgrad::testing {
namespace {

const Settings kEveryStep{{"run.steps", 30}, {"checkpoint.every_steps", 1}, {"solver.batch", 3}};

void expect_same_path(Trial one, Trial other, double tolerance = 0) {
  one.run();
  other.run();
  ASSERT_EQ(one.checkpoints.size(), 31);
  for (std::size_t step = 0; step < one.checkpoints.size(); ++step) {
    for (const char* name : {"solver/x", "solver/y"}) {
      EXPECT_THAT(one.checkpoints[step].get<double>(name),
                  ::testing::Pointwise(::testing::DoubleNear(tolerance),
                                       other.checkpoints[step].get<double>(name)));
    }
  }
  EXPECT_NE(one.checkpoints[0].get<double>("solver/x"),
            one.checkpoints[30].get<double>("solver/x"));
}

Trial bilevel(const char* solver, const Settings& own = {}) {
  return {golden_bilevel(), kEveryStep + Settings{{"solver.kind", solver}} + own};
}

Trial primal(const char* solver, const Settings& own = {}) {
  return {golden_compositional("primal"), kEveryStep + Settings{{"solver.kind", solver}} + own};
}

TEST(Equivalence, SobaIsPlainFmbo) {
  expect_same_path(
      bilevel("soba"),
      bilevel("fmbo", {{"solver.eta", 1}, {"solver.batches", "shared"}, {"solver.radius", 1e30}}));
}

TEST(Equivalence, F3saWithoutMomentumIsF2sa) {
  expect_same_path(bilevel("f3sa", {{"solver.eta", 1}}),
                   bilevel("f2sa", {{"solver.inner_steps", 1}, {"solver.penalty_growth", 0.2}}));
}

TEST(Equivalence, SgdaIsEachOfTheseWithoutItsAverages) {
  expect_same_path(primal("sgda"), primal("coda-primal", {{"solver.beta", 1}}));
  expect_same_path(primal("sgda"), primal("scgda", {{"solver.beta", 1}, {"solver.relaxation", 1}}));
  expect_same_path(primal("sgda"), primal("pdsca", {{"solver.beta", 1}, {"solver.eta", 1}}));
}

TEST(Equivalence, DerivativesBySlotGiveWhatWholeVectorsDo) {
  for (const std::string& solver : solvers_for(Nesting::kBilevel)) {
    if (solver == "fmbo") continue;  // It needs exact products, which this problem lacks.
    SCOPED_TRACE(solver);
    const Settings settings = kEveryStep + Settings{{"solver.kind", solver}};
    expect_same_path({std::make_unique<RowWeights>(true), settings},
                     {std::make_unique<RowWeights>(false), settings}, 1e-10);
  }
}

/// g = 2 x + row, and f = sum of sin(z + row) + y z - x^2.
class Shifted final : public CompositionalProblem<double> {
 public:
  Shifted(bool says_constant, Index size)
      : CompositionalProblem({.x_set = Set::box(size, -1, 1),
                              .y_set = Set::box(size, -1, 1),
                              .z_size = size,
                              .inner_rows = 3,
                              .outer_rows = 3,
                              .jacobian_is_constant = says_constant}) {}

  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override {
    for (const Index row : batch.rows) sum += at.weight * (2 * at.x.array() + row);
  }
  void outer(const Batch& batch, ConstView<double> z, const Point<double>& at, View<double> sum_z,
             Gradient<double> sum) override {
    for (const Index row : batch.rows)
      sum_z += at.weight * ((z.array() + row).cos() + at.y.array());
    if (sum.wants_x()) sum.x -= 2 * at.weight * batch.size() * at.x;
    if (sum.wants_y()) sum.y += at.weight * batch.size() * z;
  }
  void pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                Gradient<double> sum) override {
    if (sum.wants_x()) sum.x += 2 * at.weight * batch.size() * u;
  }
};

TEST(Equivalence, NstormNeedNotStoreAConstantJacobian) {
  const Settings settings = kEveryStep + Settings{{"solver.kind", "nstorm"}};
  const auto trial = [&](bool constant, Index size) {
    return Trial(std::make_unique<Shifted>(constant, size), settings);
  };
  expect_same_path(trial(true, 2), trial(false, 2), 1e-12);
  EXPECT_EQ(trial(true, 5000).variable("J").size(), 0);
  EXPECT_EQ(trial(false, 2).variable("J").size(), 4);
  EXPECT_THROW(trial(false, 5000), InputError);
}

}  // namespace
}  // namespace nestgrad::testing
