#include <gtest/gtest.h>

#include "data/quantiles.h"
#include "job/automatic_settings.h"
#include "nn/registry.h"
#include "support/blobs.h"

namespace {

long allocations = 0;

}  // namespace

// glibc's own allocator, under the names that it keeps for wrappers like these.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) {
  ++allocations;
  return __libc_malloc(size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

namespace nestgrad::testing {
namespace {

/// Over so many steps of each phase, after its first.
long allocations_in_steps(const Settings& given, Index steps = 20) {
  Data data = make_image_blobs(200, 6, 2);
  data.test = {};
  fit_quantiles(data.train, data.schema);
  Configuration configuration(given);
  Plan plan(configuration, data, true);
  configuration.complete(
      choose_automatic_settings(configuration, configuration.settings, plan, ignore_notice));
  SingleRank collective;
  long total = 0;
  for (const Phase& phase : plan.experiment().make_phases()) {
    // A step of the walk forward sets up a whole fold, whose solver is that of the main phase.
    if (phase.name == "walk_forward") continue;
    StepContext s(collective, {}, {});
    phase.method->place(s);
    phase.method->start(s);
    phase.method->step(s);
    const long before = allocations;
    for (s.t = 1; s.t <= steps; ++s.t) phase.method->step(s);
    total += allocations - before;
    s.raise_failures();
  }
  return total;
}

TEST(Allocation, IsCounted) {
  const long before = allocations;
  EXPECT_EQ(random_floats(100, 1).size(), 100);
  EXPECT_GT(allocations, before);
}

TEST(Allocation, NoneInAStep) {
  const std::vector<Settings> runs{
      {{"problem.kind", "hyperclean"}, {"solver.batches", "separate"}, {"solver.eta", 0.5}},
      {{"problem.kind", "hyperclean"}, {"solver.kind", "fmbo"}, {"solver.eta", 0.5}},
      {{"problem.kind", "hyperrep"}, {"solver.batches", "separate"}, {"solver.eta", 0.5}},
      {{"problem.kind", "auc"}},
      {{"problem.kind", "auc"}, {"problem.objective", "average_precision"}},
      {{"problem.kind", "auc"}, {"solver.kind", "coda-primal-plus"}, {"solver.stage_steps", 9}},
      {{"problem.kind", "maml"}, {"problem.pullback", "finite-difference"}},
      {{"problem.kind", "mixture"}},
      {{"problem.kind", "portfolio"}},
      {{"problem.kind", "discrepancy"}, {"solver.stage_steps", 9}},
      {{"problem.kind", "auc"}, {"problem.pullback", "finite-difference"}},
  };
  for (Settings settings : runs) {
    for (const char* model : {"linear", "mlp", "lenet", "tabular"}) {
      const Setting* solver = settings.find("solver.kind");
      if (solver != nullptr && solver->value == "fmbo" && !find_model(model).traits.has_curvature)
        continue;
      settings.set("model.kind", model);
      settings.set("augment.flip", true);
      EXPECT_EQ(allocations_in_steps(settings), 0)
          << settings.find("problem.kind")->value.text << ' ' << model;
    }
  }
}

TEST(Allocation, NoneInAStepWithBatchNorm) {
  for (const char* model : {"conv4", "resnet8", "resnet20"}) {
    EXPECT_EQ(allocations_in_steps({{"problem.kind", "auc"}, {"model.kind", model}}, 2), 0)
        << model;
  }
}

TEST(Allocation, NoneInAStepOfAnySolver) {
  for (const SolverInfo& solver : all_solvers()) {
    const Nesting nesting = solver.fits[0];
    const char* problem = nesting == Nesting::kBilevel ? "hyperclean"
                          : nesting == Nesting::kDual  ? "mixture"
                                                       : "portfolio";
    EXPECT_EQ(allocations_in_steps({{"problem.kind", problem}, {"solver.kind", solver.name}}), 0)
        << solver.name;
  }
}

}  // namespace
}  // namespace nestgrad::testing
