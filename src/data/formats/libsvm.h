#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"
#include "data/table/columns.h"

// LIBSVM's format: on each line a label, then INDEX:VALUE for each feature that is not 0.

namespace nestgrad {

bool is_libsvm(std::string_view text);

/// Sparse rows, whose columns are still the file's indices.
Dataset parse_libsvm(std::string_view text, const std::string& source);

/// For a run's first file. If the rows may stay sparse and gain by it, the columns are the indices
/// that occur. Otherwise they are all up to the highest: from 1, unless some row has the index 0.
Columns index_columns(const Dataset& rows, bool may_stay_sparse);
/// Those from 0 or 1 on, likewise, for rows that follow a file of another format.
Columns index_columns_of_width(const Dataset& rows, Index width);

/// Puts each value in the column that its index names, and makes the rows dense unless `columns`
/// are sparse.
void place_in_columns(Dataset& rows, const Columns& columns, const Notify& notify);

}  // namespace nestgrad
