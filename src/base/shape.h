#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Returns the number of elements in an array of this shape.
inline Index size_of(const std::vector<Index>& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

}  // namespace nestgrad
