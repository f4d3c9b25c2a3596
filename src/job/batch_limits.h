#pragma once

#include "job/configuration.h"

namespace nestgrad {

/// Throws an InputError if the user gave a minibatch that would not fit in memory, or that is so
/// much larger than the data that it must be a mistake.
void check_batch_sizes(const Configuration& configuration, const Data& data);

}  // namespace nestgrad
