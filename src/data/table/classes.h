#pragma once

#include "data/data.h"

namespace nestgrad {

/// Throws an InputError if one of the given sets has no labels. This is used instead of
/// `unify_classes` where each set has classes of its own.
void require_labels(const Data& data, const DataOptions& options);

/// Sets `data.schema.classes` to the labels of the training and validation sets, and recodes all
/// three sets to refer to that list. Unless `options.exact_labels` is set, labels with the same
/// `folded_label` are merged, with a notice. Throws an InputError if the labels do not look like
/// classes.
void unify_classes(Data& data, const DataOptions& options, const Notify& notify);

}  // namespace nestgrad
