#include "math/wide.h"

#include <gtest/gtest.h>

#include "nestgrad/core/error.h"
#include "support/blobs.h"

namespace nestgrad::testing {
namespace {

Vector<float> random_vector(Index size, std::uint64_t seed) {
  return Vector<float>::Map(random_floats(size, seed).data(), size);
}

TEST(Wide, GivesEigensBits) {
  for (const Index size : {0, 1, 7, 8, 37, 1001}) {
    const Vector<float> a = random_vector(size, 1), b = random_vector(size, 2);
    Vector<float> found = random_vector(size, 3), expected = found;
    wide(found) = 0.3F * found + a;
    expected = 0.3F * expected + a;
    wide(found) -= 0.7F * (b - found);
    expected -= 0.7F * (b - expected);
    wide(found.tail(size / 2)) += a.head(size / 2);
    expected.tail(size / 2) += a.head(size / 2);
    EXPECT_EQ(found, expected);
    EXPECT_NEAR(norm(found), expected.cast<double>().norm(), 1e-6 * expected.norm());
  }
}

TEST(Wide, RefusesAnotherSize) {
  Vector<float> three = random_vector(3, 1);
  EXPECT_THROW(wide(three) = random_vector(4, 2), Error);
}

}  // namespace
}  // namespace nestgrad::testing
