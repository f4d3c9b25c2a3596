#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

/// The options of `check_derivatives`.
struct CheckOptions {
  /// The seed for the test point, the batches and the choice of coordinates.
  std::uint64_t seed = 0;
  /// The number of rows in each batch.
  Index batch = 8;
  /// The largest number of coordinates to test in one variable. Half are those with the largest
  /// derivatives, and the others are chosen at random.
  Index coordinates = 24;
  /// The test point is the starting point plus normal noise of this standard deviation. The
  /// starting point itself is avoided, because many derivatives are often zero there.
  double distance = 0.05;
  /// The largest error that passes, relative to the largest derivative in the same variable. The
  /// value 0 selects 2e-2 for float and 1e-6 for double.
  double tolerance = 0;
  /// Whether to test that the result on a batch equals the sum of the results on its two halves.
  /// The test is made only if the layout's chunk is 1.
  bool splits_batches = true;
  /// Whether to compare each fused oracle, and `chain`, with the plain oracles. A problem that
  /// overrides none of them has nothing to compare.
  bool compares_fused = true;
};

/// The comparison of one oracle's derivative, in one variable, with its expected value.
struct DerivativeComparison {
  /// The name of the oracle, such as "lower".
  std::string method;
  /// The variable: "x", "y" or "z".
  std::string variable;
  /// The coordinate with the largest error. The next three fields describe this coordinate.
  Index coordinate = 0;
  /// The value that the oracle gave.
  double claimed = 0;
  /// The value from finite differences, or from the plain oracle if a fused one is being tested.
  double expected = 0;
  double relative_error = 0;
  bool passed = true;
};

/// The findings of `check_derivatives`.
struct DerivativeReport {
  std::vector<DerivativeComparison> comparisons;
  /// The oracles that could not be checked, because the problem does not implement the
  /// corresponding `_value` method.
  std::vector<std::string> unchecked;

  /// Returns true if every comparison passed. An unchecked oracle does not count as a failure.
  bool passed() const;
  /// Returns a readable report, with a line for each comparison and each unchecked oracle.
  std::string text() const;
};

/// Tests a problem's oracles at a random point, in this process only. It compares each derivative
/// with central differences, compares each fused oracle with its plain form, and tests that each
/// oracle adds a weighted sum as oracle.h requires.
///
/// A correct derivative can fail if a difference crosses a kink, such as that of a ReLU.
template <class T>
DerivativeReport check_derivatives(BilevelProblem<T>& problem, const CheckOptions& options = {});
template <class T>
DerivativeReport check_derivatives(CompositionalProblem<T>& problem,
                                   const CheckOptions& options = {});

}  // namespace nestgrad
