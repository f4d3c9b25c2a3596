#pragma once

#include <cstddef>

namespace nestgrad {

/// The signed integer type of sizes, positions and step numbers. It is the same as Eigen::Index.
using Index = std::ptrdiff_t;

}  // namespace nestgrad
