#pragma once

#include <vector>

#include "data/data.h"

namespace nestgrad {

/// The source's rows (`data.train`) without those that lie over three times as far from the
/// target's mean as any target row does. If more than a twentieth do, that is the shift itself, and
/// all stay.
std::vector<Index> rows_near_target(const Data& data);

}  // namespace nestgrad
