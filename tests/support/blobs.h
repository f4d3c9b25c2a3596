#pragma once

#include "data/data.h"

namespace nestgrad::testing {

/// Rows scattered about one random centre for each class. Row i has class i mod `classes`,
/// which is its group too.
Data make_blobs(Index rows, Index features, Index classes, double separation = 1);

/// The same, with rows that are square images.
Data make_image_blobs(Index rows, Index side, Index classes);

std::vector<float> random_floats(Index count, std::uint64_t seed, double deviation = 1);

}  // namespace nestgrad::testing
