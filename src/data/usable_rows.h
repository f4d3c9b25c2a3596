#pragma once

#include "data/data_options.h"
#include "data/dataset.h"

namespace nestgrad {

/// Returns the rows that `source.rows` selects. Throws an InputError if there are too few.
Dataset chosen_rows(const Dataset& all, const DataSource& source);

/// Removes the bad rows, and those that lack a label that is needed, with a notice for each kind. A
/// row that lacks its group is a bad one. Throws an InputError if most rows are bad, if none is
/// left, or if the features are not in memory and a row would have to go.
void keep_usable_rows(Dataset& data, const DataOptions& options, const Notify& notify);

/// Returns the content of skipped.csv, which lists the bad rows of these sets; or "" if they have
/// none.
std::string skipped_csv(std::initializer_list<const Dataset*> sets);

}  // namespace nestgrad
