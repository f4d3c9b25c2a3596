#include "report/balance.h"

#include <gmock/gmock.h>

namespace nestgrad {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::vector<RankPlacement> kOwnCores{{"a", "1", {0}}, {"a", "1", {1}}, {"b", "2", {0}}};

RankTime working(double compute, Index slots = 100) {
  return {.compute = compute, .processor = compute, .slots = slots};
}

TEST(Balance, RanksWithCoresOfTheirOwnAndEvenTimesGetNoWarning) {
  EXPECT_THAT(balance_warnings(kOwnCores, {working(10), working(11), working(9)}), IsEmpty());
  EXPECT_THAT(placement_warnings({{"a", "1", {0, 1}}, {"a", "1", {0, 1}}}), IsEmpty());
}

TEST(Balance, RanksOnOneCoreAreNamedEvenAcrossContainers) {
  EXPECT_THAT(placement_warnings({{"a", "1", {0}}, {"b", "1", {0}}, {"b", "1", {1}}}),
              ElementsAre(AllOf(HasSubstr("rank 0 on a"), HasSubstr("rank 1 on b"),
                                Not(HasSubstr("2")), HasSubstr("--bind-to"))));
  EXPECT_THAT(placement_warnings(std::vector<RankPlacement>(3, {"a", "1", {0, 1}})),
              ElementsAre(AllOf(HasSubstr("ranks 0-2 on a"), HasSubstr("2 cores"))));
}

TEST(Balance, AStragglerMustBeSlowBothInTotalAndPerRow) {
  EXPECT_THAT(balance_warnings(kOwnCores, {working(10), working(10), working(20)}),
              ElementsAre(AllOf(HasSubstr("straggler"), HasSubstr("rank 2 on b"))));
  EXPECT_THAT(balance_warnings(kOwnCores, {working(10), working(10), working(20, 200)}), IsEmpty());
  EXPECT_THAT(balance_warnings(kOwnCores, {working(10), working(10), working(9, 10)}), IsEmpty());
}

TEST(Balance, RanksWithNoRowsOrWithABusyCoreAreNamed) {
  EXPECT_THAT(balance_warnings(kOwnCores, {working(1, 0), working(1, 0), working(10)}),
              ElementsAre(AllOf(HasSubstr("rank 1 on a"), HasSubstr("solver.batch"))));
  EXPECT_THAT(balance_warnings({kOwnCores[0]}, {{.compute = 10, .processor = 5, .slots = 1}}),
              ElementsAre(AllOf(HasSubstr("rank 0 on a"), HasSubstr("--bind-to"))));
}

TEST(Balance, ATableOfManyRanksShowsTheExtremes) {
  std::vector<RankTime> times(100, working(2));
  times[41] = working(1), times[77] = working(3);
  const std::string table = time_table(std::vector<RankPlacement>(100, {"a", "1", {}}), times);
  EXPECT_THAT(table, AllOf(HasSubstr("rank 41 "), HasSubstr("rank 77 ")));
  EXPECT_LE(std::ranges::count(table, '\n'), 6);
}

}  // namespace
}  // namespace nestgrad
