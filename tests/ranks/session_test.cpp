#include <gmock/gmock.h>

#include "base/files.h"
#include "distributed/serialization.h"
#include "nestgrad/nestgrad.h"
#include "ranks/world.h"
#include "support/golden.h"

// Tests the public interface, as a program that embeds the library uses it.

namespace nestgrad::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Gives every rank the path of rank 0's scratch directory.
struct SharedDirectory {
  SharedDirectory() { broadcast_values(world(), path); }

  ScratchDirectory own;
  std::string path = own.path().string();
};

/// g = |y - x|^2 / 2 and f = |y - 1|^2 / 2, with a fault on the last rank.
class Faulty final : public BilevelProblem<float> {
 public:
  enum class Fault { kThrows, kWrongSize };

  explicit Faulty(Fault fault) : BilevelProblem({Set::free(2), 2}), fault_(fault) {}

  void lower(const Batch& batch, const Point<float>& at, Gradient<float> sum) override {
    if (sum.wants_x()) sum.x += at.weight * batch.size() * (at.x - at.y);
    if (sum.wants_y()) sum.y += at.weight * batch.size() * (at.y - at.x);
  }
  void upper(const Batch& batch, const Point<float>& at, Gradient<float> sum) override {
    if (!sum.wants_y()) return;
    const bool faulty = batch.key.step == 5 && world().rank() == world().size() - 1;
    if (faulty && fault_ == Fault::kThrows) throw std::domain_error("no such row");
    if (faulty) sum.y += Vector<float>::Ones(3);
    sum.y += at.weight * batch.size() * (at.y.array() - 1);
  }

 private:
  Fault fault_;
};

TEST(Session, TakesTheSameStepsHoweverItIsDriven) {
  const auto problem = golden_compositional("both");
  const Keys keys{{"run.steps", 60}, {"solver.eta_x", "{ value = 0.1, kind = 'power' }"}};
  const Result whole = solve(*problem, {.keys = keys});
  Session session(*problem, {.keys = keys});
  Index calls = 1;
  while (session.advance(7)) EXPECT_EQ(session.progress().steps, 7 * calls++);
  EXPECT_EQ(calls, 9);
  const Result driven = session.finish();
  ASSERT_TRUE(driven.solved());
  EXPECT_EQ(driven.x, whole.x);
  EXPECT_EQ(driven.y, whole.y);
  EXPECT_EQ(find_metric(driven.metrics, "stationarity"),
            find_metric(whole.metrics, "stationarity"));
}

TEST(Session, ResumesFromItsCheckpointToTheSameBits) {
  const auto problem = golden_bilevel();
  const SharedDirectory directory;
  SessionOptions options{.keys = {{"run.steps", 50}}};
  const Result whole = solve(*problem, options);
  std::vector<Index> saved;
  options.out = directory.path;
  options.on_checkpoint = [&](Index steps) { saved.push_back(steps); };
  {
    Session first(*problem, options);
    first.advance(20);
    first.checkpoint();
    first.advance(5);
  }
  EXPECT_THAT([&] { solve(*problem, options); }, ThrowsMessage<Error>(HasSubstr("resume")));
  options.resume = true;
  Session second(*problem, options);
  EXPECT_EQ(second.progress().steps, 20);
  EXPECT_EQ(second.finish().x, whole.x);
  if (world().is_aggregator()) {
    EXPECT_THAT(saved, ::testing::IsSupersetOf({0, 20, 50}));
  }
}

TEST(Session, FinishesWhenItsCallbackReturnsFalse) {
  const auto problem = golden_bilevel();
  const Result result =
      solve(*problem, {.keys = {{"run.metrics_every", 10}},
                       .on_metrics = [](const Progress& now) { return now.steps < 30; }});
  EXPECT_TRUE(result.solved());
  EXPECT_EQ(result.steps, 30);
}

TEST(Session, AFaultOnOneRankThrowsOnAllRanks) {
  const std::string place = world().size() > 1 ? "rank " + std::to_string(world().size() - 1) : "";
  for (const auto& [fault, cause] : {std::pair{Faulty::Fault::kThrows, "no such row"},
                                     std::pair{Faulty::Fault::kWrongSize, "3"}}) {
    Faulty problem(fault);
    Session session(problem);
    const auto reports_it = ThrowsMessage<Error>(AllOf(HasSubstr(cause), HasSubstr(place)));
    EXPECT_THAT([&] { session.advance(10); }, reports_it);
    EXPECT_THAT([&] { session.finish(); }, reports_it);
  }
}

TEST(Session, RefusesAnUnknownKey) {
  const auto problem = golden_bilevel();
  const SessionOptions options{.keys = {{"solver.alpah", 0.1}}};
  EXPECT_THAT([&] { solve(*problem, options); }, ThrowsMessage<Error>(HasSubstr("solver.alpha")));
}

}  // namespace
}  // namespace nestgrad::testing
