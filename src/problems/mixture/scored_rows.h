#pragma once

#include <cstdint>
#include <vector>

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// What the Discriminator says of some rows that it has not seen. Each row is a column.
struct ScoredRows {
  Index size() const { return std::ssize(labels); }

  /// Returns the share of the rows that each class has.
  Eigen::ArrayXd label_shares() const {
    Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(own_expert.rows());
    for (const std::int32_t label : labels) ++counts[label];
    return counts / static_cast<double>(size());
  }

  /// For each source j, log q(j | the row's features).
  Eigen::ArrayXXf gate;
  /// For each source j, log p_j(the row's label | its features).
  Eigen::ArrayXXf experts;
  /// For each class c, log p_j(c | the row's features), where j is the row's own source. For the
  /// target it has no columns.
  Eigen::ArrayXXf own_expert;
  std::vector<std::int32_t> labels;
};

}  // namespace nestgrad
