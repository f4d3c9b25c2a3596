#pragma once

#include <cstddef>

namespace nestgrad {

/// Sizes, positions and step numbers. The same type as Eigen::Index.
using Index = std::ptrdiff_t;

}  // namespace nestgrad
