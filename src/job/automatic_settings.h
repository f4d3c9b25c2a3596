#pragma once

#include "job/configuration.h"

namespace nestgrad {

/// Sets `data.holdout`, `run.early_stop` and `run.steps`, where they are still "auto". The draft's
/// application must be bound, and have made its own choices. Throws an InputError if a value that
/// was given cannot work.
void choose_holdout_and_length(Configuration& draft, const Data& data, const Notify& notify);

}  // namespace nestgrad
