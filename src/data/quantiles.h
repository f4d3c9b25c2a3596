#pragma once

#include "data/schema.h"

namespace nestgrad {

/// Prepares `schema` for a model that embeds columns. A numeric column is centred at its median,
/// scaled by a deviation that ignores its extreme values, and given its quantiles. A categorical
/// column keeps its codes as they are. `train` may be sharded.
void fit_quantiles(const Dataset& train, Schema& schema);

}  // namespace nestgrad
