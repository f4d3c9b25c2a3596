#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/dataset.h"
#include "data/table/columns.h"

namespace nestgrad {

/// The table that `data` was read from, with all its columns and these `labels`, as CSV with the
/// table's own separator. Nothing if it was no table, or cannot be read again as it was.
std::optional<std::string> relabelled_table(const Dataset& data, const Columns& columns,
                                            std::span<const Index> labels);

}  // namespace nestgrad
