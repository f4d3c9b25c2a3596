#include "nestgrad/core/set.h"

#include <gtest/gtest.h>

#include <cmath>

#include "nestgrad/core/error.h"
#include "nestgrad/core/random.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {
namespace {

Vector<double> projected(const Set& set, Vector<double> point) {
  set.project(point);
  return point;
}

Vector<double> random_point(Index size, double scale, Random& random) {
  return Vector<double>::NullaryExpr(size, [&] { return scale * random.normal(); });
}

TEST(Set, ProjectsEachBlockOfAProduct) {
  const Set set =
      Set::free(1) * Set::box(2, -1, 1) * Set::nonnegative(1) * Set::ball(2, 5) * Set::simplex(3);
  const Vector<double> point{{7, -3, 0.5, -2, 6, 8, 0.9, 0.5, -1}};
  EXPECT_TRUE(projected(set, point).isApprox(Vector<double>{{7, -1, 0.5, 0, 3, 4, 0.7, 0.3, 0}}));
}

// p is the projection of u if and only if (u - p).(q - p) <= 0 for every q in the set.
TEST(Set, ProjectionsMeetTheirOptimalityCondition) {
  Random random({1});
  for (int trial = 0; trial < 300; ++trial) {
    const Index size = 1 + random.below(40);
    const double scale = std::pow(10, random.below(7) - 3);
    for (const Set& set : {Set::box(size, -0.5, 2), Set::ball(size, 1.5), Set::simplex(size)}) {
      const Vector<double> u = random_point(size, scale, random), p = projected(set, u);
      EXPECT_LT((projected(set, p) - p).norm(), 1e-12);
      for (int other = 0; other < 10; ++other) {
        const Vector<double> q = projected(set, random_point(size, 1, random));
        EXPECT_LE((u - p).dot(q - p), 1e-10 * (1 + scale));
      }
    }
    const Vector<double> weights = projected(Set::simplex(size), random_point(size, scale, random));
    EXPECT_NEAR(weights.sum(), 1, 1e-12);
    EXPECT_GE(weights.minCoeff(), 0);
  }
}

TEST(Set, ProjectsHugeFloatsOntoTheSimplex) {
  Vector<float> point{{1e20F, 1e20F, -1e20F}};
  Set::simplex(3).project(point);
  EXPECT_EQ(point, (Vector<float>{{0.5, 0.5, 0}}));
}

TEST(Set, APointThatIsNotFiniteProjectsToNaN) {
  for (const Set& set : {Set::box(2, 0, 1), Set::ball(2, 1), Set::simplex(2)}) {
    EXPECT_TRUE(projected(set, Vector<double>{{NAN, 0}}).hasNaN());
    EXPECT_TRUE(projected(set, Vector<double>{{INFINITY, 0}}).hasNaN());
  }
}

TEST(Set, RefusesAnEmptySet) {
  EXPECT_THROW(Set::box(1, 2, 1), InputError);
  EXPECT_THROW(Set::ball(1, -1), InputError);
}

}  // namespace
}  // namespace nestgrad
