#include "support/golden.h"

#include "data/dataset.h"
#include "ranks/world.h"

// Each solver is fed the rows listed in tests/golden, and must reproduce the states listed there.

namespace nestgrad::testing {
namespace {

TEST_P(EverySolver, MatchesItsGoldenTrajectory) {
  const Golden golden = read_golden(solver());
  Trial run = trial();
  StepContext s(world(), run.options.cluster, {});
  s.script = [&](Index t, Sampler& minibatch) {
    const std::string name =
        minibatch.name + (minibatch.round > 0 ? "#" + std::to_string(minibatch.round) : "");
    const std::vector<Index> rows =
        minibatch.name == "first" ? row_numbers(8) : golden.steps.at(t).batches.at(name);
    EXPECT_EQ(rows.size(), minibatch.rows.size()) << minibatch.name << " at step " << t;
    std::copy_n(rows.begin(), std::min(rows.size(), minibatch.rows.size()), minibatch.rows.begin());
  };
  run.solver().place(s);
  run.solver().start(s);
  EXPECT_EQ(golden.steps.size(), 12);
  for (const GoldenStep& step : golden.steps) {
    run.solver().step(s);
    ++s.t;
    for (const auto& [name, values] : step.state) {
      EXPECT_LT(distance(run.variable(name), Vector<double>::Map(values.data(), values.size())),
                1e-10)
          << name << " after step " << s.t;
    }
  }
  s.raise_failures();
}

}  // namespace
}  // namespace nestgrad::testing
