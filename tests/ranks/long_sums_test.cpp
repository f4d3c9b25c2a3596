#include <gtest/gtest.h>

#include "ranks/world.h"

namespace nestgrad::testing {
namespace {

/// Whole numbers, whose sums are exact in any order.
template <class T>
void check_sums(Collective& collective) {
  for (const Index size : {1, 1023, 1024, 1025, 65536, 65537, 200001}) {
    std::vector<T> values(size + 1, -1), expected = values;
    for (Index i = 0; i < size; ++i) {
      values[i] = (i + size) % 1009 * (collective.rank() + 1);
      expected[i] = 0.5 * ((i + size) % 1009) * collective.size() * (collective.size() + 1);
    }
    collective.sum(std::span(values).first(size));
    EXPECT_TRUE(values == expected) << size;
  }
}

TEST(LongSums, AreRightAtAnyLength) {
  check_sums<float>(world());
  check_sums<double>(world());
}

TEST(LongSums, AreRightInGroupsOfTwo) { check_sums<float>(*world().split(world().rank() / 2)); }

}  // namespace
}  // namespace nestgrad::testing
