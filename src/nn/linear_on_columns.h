#pragma once

#include <memory>

#include "nestgrad/nn/registry.h"

namespace nestgrad {

/// Makes a linear model for rows that were prepared for a model that embeds columns. Each category
/// has a weight, and a missing number counts as its column's median.
std::unique_ptr<Network> make_linear_on_columns(const ModelSpec& spec);

}  // namespace nestgrad
