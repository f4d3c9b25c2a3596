#pragma once

#include "data/data.h"

namespace nestgrad::testing {

/// Makes three sets of `rows` rows, which are scattered about one random centre for each class. Row
/// i has the class i mod `classes`, which is also its group.
Data make_blobs(Index rows, Index features, Index classes, double separation = 1);

/// Like `make_blobs`, but each row is a square image.
Data make_image_blobs(Index rows, Index side, Index classes);

/// Returns normally distributed numbers with mean zero, which depend only on the arguments.
std::vector<float> random_floats(Index count, std::uint64_t seed, double deviation = 1);

}  // namespace nestgrad::testing
