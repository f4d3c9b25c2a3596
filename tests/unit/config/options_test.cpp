#include "config/options.h"

#include <gmock/gmock.h>

#include "config/toml.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Reads the value of a schedule's key, for a run of 100 steps.
Schedule schedule_of(const std::string& toml) {
  Options option(parse_toml("solver.rate = " + toml, "test.toml"));
  option.set_horizon(100);
  Schedule schedule;
  option("solver.rate", schedule, kPositive, "");
  return schedule;
}

TEST(Options, AScheduleIsANumberOrATable) {
  EXPECT_EQ(schedule_of("2")(1000), 2);
  EXPECT_DOUBLE_EQ(schedule_of("{value = 2, kind = 'power', offset = 10, exponent = 0.5}")(30), 1);
}

TEST(Options, AScheduleTakesItsDefaultsFromTheLengthOfTheRun) {
  const Schedule cuts = schedule_of("{value = 2, kind = 'step'}");
  EXPECT_THAT(cuts.at, ::testing::ElementsAre(50, 75));
  EXPECT_DOUBLE_EQ(cuts(50), 0.2);
  EXPECT_DOUBLE_EQ(schedule_of("{value = 2, kind = 'cosine', floor = 0.5}")(50), 1.5);
}

TEST(Options, RefusalNamesPlaceKeyValueAndRule) {
  EXPECT_THAT([] { schedule_of("-1"); }, ThrowsMessage<InputError>(::testing::AllOf(
                                             HasSubstr("test.toml:1"), HasSubstr("solver.rate"),
                                             HasSubstr("-1"), HasSubstr("> 0"))));
  EXPECT_THROW(schedule_of("nan"), InputError);
  EXPECT_THROW(schedule_of("inf"), InputError);
}

TEST(Options, UnknownKeyGetsTheNearestKnownOne) {
  const Settings given{{"run.stesp", 3}};
  Options option(given);
  Index number = 0;
  option("run.seed", number, kNonNegative, "");
  option("run.steps", number, kNonNegative, "");
  EXPECT_THAT([&] { option.refuse_unknown_keys(given); },
              ThrowsMessage<InputError>(HasSubstr("'run.steps'")));
}

TEST(Options, DurationTakesClockTime) {
  Options option({{"run.time_limit", "1:02:03"}});
  double seconds = 0;
  option.duration("run.time_limit", seconds, "");
  EXPECT_EQ(seconds, 3723);
}

}  // namespace
}  // namespace nestgrad
