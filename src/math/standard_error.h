#pragma once

#include <algorithm>
#include <cmath>

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Returns the standard error of the mean of independent values. It is 0 for a single value.
inline double standard_error(const Eigen::ArrayXd& values) {
  const auto count = static_cast<double>(values.size());
  return std::sqrt((values - values.mean()).square().sum() / std::max(count - 1, 1.0) / count);
}

}  // namespace nestgrad
