#pragma once

#include <string>

#include "data/data_options.h"
#include "data/dataset.h"
#include "data/table/cells/cell_table.h"
#include "data/table/columns.h"

namespace nestgrad {

/// Reads a column of labels or groups. A cell that is a mark such as NA, or is listed in
/// data.missing, gets Categories::kUnknown. So does a rare placeholder, such as "-", among labels
/// that are numbers. "None" and "null" are names like any other.
Categories read_label_column(const CellTable& table, Index column, const DataOptions& options);

/// Returns the number of classes above which the labels of `rows` rows are taken for measurements
/// or identifiers.
inline Index most_classes(Index rows) { return std::max<Index>(20, rows / 2); }

/// Returns a phrase that names the columns that could be the label, since they have a few values
/// and are mostly filled. It returns "" if there are none.
std::string label_advice(const CellTable& table, const Columns& columns);

}  // namespace nestgrad
