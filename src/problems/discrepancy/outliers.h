#pragma once

#include <vector>

#include "data/data.h"

namespace nestgrad {

/// Returns the source rows (`data.train`) that are not outliers. An outlier lies more than three
/// times as far from the target's mean as the farthest target row. If more than a twentieth of the
/// rows are that far, they are part of the shift between the two sets, and all rows are kept.
std::vector<Index> rows_near_target(const Data& data);

}  // namespace nestgrad
