#pragma once

#include "data/data.h"

namespace nestgrad {

/// Checks that each set has labels, which it keeps as its own.
void require_labels(const Data& data, const DataOptions& options);

/// Finds the schema's classes, and makes all three sets' labels refer to them. Unless
/// `options.exact_labels`, those that `folded_label` does not tell apart are one, with a notice.
void unify_classes(Data& data, const DataOptions& options, const Notify& notify);

}  // namespace nestgrad
