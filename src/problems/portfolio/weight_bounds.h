#pragma once

#include <span>
#include <string>
#include <vector>

#include "nestgrad/core/set.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// The weights that a portfolio may have. They sum to 1, each lies between its bounds, and so does
/// the sum over each group. No asset is in two groups.
struct WeightBounds {
  struct Group {
    std::vector<Index> members;
    double lower = 0;
    double upper = 1;
    /// Only messages use it.
    std::string name = {};
  };

  /// Allows any weights that are not negative.
  explicit WeightBounds(Index assets)
      : lower(Vector<double>::Zero(assets)), upper(Vector<double>::Ones(assets)) {}

  Index size() const { return lower.size(); }
  /// Whether no bound rules anything out.
  bool is_simplex() const;
  /// Returns why no weights meet the bounds, or "" if some do. The functions that follow need some.
  std::string obstacle() const;

  /// Replaces `point` by the nearest allowed weights, without allocating memory.
  void project(std::span<double> point) const;
  Vector<double> nearest(Vector<double> point) const;
  /// Returns the allowed weights w with the largest reward . w.
  Vector<double> best_for(const Vector<double>& reward) const;
  Set as_set() const;

  /// Returns the bounds of a portfolio that holds only these assets, given in ascending order.
  WeightBounds only(const std::vector<Index>& assets) const;
  /// Returns the same set with two coordinates for each weight, which is their sum. The first half
  /// is what is kept of `holdings`, and the second what is bought. The amount traded is linear in
  /// those.
  WeightBounds kept_and_bought(const Vector<double>& holdings) const;

  Vector<double> lower, upper;
  /// It is either empty, or has every asset. Those without a group are then in an unbounded one.
  std::vector<Group> groups;
};

}  // namespace nestgrad
