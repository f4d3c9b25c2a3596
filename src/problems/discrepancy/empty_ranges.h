// Finds ranges of a feature in which the source has many rows and the target almost none. A wrong
// unit, a foreign category or made-up values leave such a range.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The values of one feature that lie strictly between two bounds, which may be infinite.
struct EmptyRange {
  Index feature = 0;
  float low = 0;
  float high = 0;

  bool holds(const Eigen::Ref<const Eigen::VectorXf>& row) const {
    return row[feature] > low && row[feature] < high;
  }
};

struct EmptyRanges {
  /// The most significant comes first.
  std::vector<EmptyRange> ranges;
  /// A feature in which nearly the whole source lies outside the target's values, or -1. No range
  /// is listed for it, since no rows would be left.
  Index foreign_feature = -1;

  /// Returns the position of the first range that holds the row, or -1.
  Index find(const Eigen::Ref<const Eigen::VectorXf>& row) const;
};

/// Both matrices have a column for each row. If these are independent draws from one population,
/// the chance of finding any range is below 1%. The ranges together hold only a few target rows.
EmptyRanges find_empty_ranges(const Eigen::MatrixXf& source, const Eigen::MatrixXf& target);

}  // namespace nestgrad
