#include <algorithm>

#include "distributed/mpi/world.h"
#include "ranks/world.h"

namespace nestgrad::testing {
namespace {

Collective* collective = nullptr;

std::string name_of(const ::testing::TestParamInfo<EverySolver::ParamType>& info) {
  std::string name = std::get<0>(info.param) + '_' + std::get<1>(info.param);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

Collective& world() { return *collective; }

INSTANTIATE_TEST_SUITE_P(, EverySolver,
                         ::testing::Combine(::testing::ValuesIn(solver_names()),
                                            ::testing::Values("mirrored", "broadcast")),
                         name_of);

}  // namespace nestgrad::testing

int main(int argc, char** argv) {
  nestgrad::World world(nestgrad::Watchdog::kDefaultTimeout, nestgrad::World::Ending::kWithThis);
  nestgrad::testing::collective = &world.collective();
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
