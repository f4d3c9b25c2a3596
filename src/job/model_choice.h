// Decides what `model.kind = "auto"` stands for, in the problems that choose from the rows. See
// docs/methods/tabular.md.
#pragma once

#include "job/configuration.h"

namespace nestgrad {

/// Returns the configuration's settings with a value for model.kind and model.folds, and tells the
/// user of the choice. `data` must have been read for that configuration. A small table is read
/// once more, and both candidates are trained on it.
Settings choose_model(const Configuration& configuration, const Data& data, const Notify& notify);

}  // namespace nestgrad
