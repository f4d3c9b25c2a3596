#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/dataset.h"
#include "data/table/columns.h"

namespace nestgrad {

/// Returns the table that `data` was read from as CSV text, with the label codes `labels` in place
/// of the original ones. All columns are kept, and so is the delimiter, except that blanks become
/// commas. The file is read again for this. Returns nullopt if the source is not a text table with
/// a label column, or no longer matches `data`.
std::optional<std::string> relabelled_table(const Dataset& data, const Columns& columns,
                                            std::span<const Index> labels);

}  // namespace nestgrad
