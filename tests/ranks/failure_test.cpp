#include "distributed/failure.h"

#include <gmock/gmock.h>

#include <csignal>

#include "base/signals.h"
#include "ranks/world.h"

namespace nestgrad::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

bool is_last_rank() { return world().rank() == world().size() - 1; }

/// g = |y|^2 / 2 and f = 0. `event` runs on the last rank, in its fifth call of `upper`.
class ProblemWithEvent final : public BilevelProblem<double> {
 public:
  explicit ProblemWithEvent(std::function<void()> event, double start = 1)
      : BilevelProblem({Set::free(1), 1, 10, 10}), event_(std::move(event)), start_(start) {}

  void initialize(View<double> x, View<double> /*y*/) override { x[0] = start_; }
  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    if (sum.wants_y()) sum.y += at.weight * batch.size() * at.y;
  }
  void upper(const Batch& /*batch*/, const Point<double>& /*at*/,
             Gradient<double> /*sum*/) override {
    if (is_last_rank() && ++calls_ == 5) event_();
  }

 private:
  std::function<void()> event_;
  double start_;
  int calls_ = 0;
};

const Settings kOneCallAStep{{"solver.eta", 1.0}, {"solver.batches", "shared"}};

TEST(Failure, AnExceptionOnOneRankReachesAllWithItsRankAndMessage) {
  Trial run(std::make_unique<ProblemWithEvent>([] { throw std::runtime_error("no more rows"); }),
            kOneCallAStep);
  const std::string place = world().size() > 1 ? "rank " + std::to_string(world().size() - 1) : "";
  EXPECT_THAT([&] { run.run(world()); }, ThrowsMessage<CollectiveError>(::testing::AllOf(
                                             HasSubstr("no more rows"), HasSubstr(place))));
}

TEST(Failure, ASignalToOneRankStopsAllAtOneStepWithACheckpoint) {
  const StopSignals signals;
  Trial run(std::make_unique<ProblemWithEvent>([] { EXPECT_EQ(std::raise(SIGUSR1), 0); }),
            kOneCallAStep);
  EXPECT_EQ(run.run(world()).outcome.steps, 6);
  if (world().is_aggregator()) {
    EXPECT_EQ(steps_done(run.checkpoints.back()), 6);
  }
}

TEST(Failure, ReplicasThatDifferAreCaughtUnlessUpdatesAreBroadcast) {
  const auto run_with = [](const char* updates) {
    Trial run(std::make_unique<ProblemWithEvent>([] {}, 1 + world().rank()),
              {{"cluster.updates", updates}});
    return run.run(world()).variable("x")[0];
  };
  EXPECT_EQ(run_with("broadcast"), 1);
  if (world().size() == 1) return;
  EXPECT_THAT([&] { run_with("mirrored"); }, ThrowsMessage<CollectiveError>(::testing::AllOf(
                                                 HasSubstr("rank 1"), HasSubstr("differs"))));
}

}  // namespace
}  // namespace nestgrad::testing
