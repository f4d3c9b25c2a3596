#pragma once

#include "data/data.h"

namespace nestgrad {

/// Turns the cells of all three sets into the returns of assets, and sets `data.series`. A row is
/// then a period in which some asset has a return, and the oldest is first. A missing return is
/// NaN. Throws an InputError if it is not clear what the cells are, or if one of them is absurd.
void turn_into_returns(Data& data, const Notify& notify);

}  // namespace nestgrad
