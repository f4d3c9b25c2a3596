#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"
#include "data/table/columns.h"

// The LIBSVM format. Each line has a label, and then INDEX:VALUE for each feature that is not zero.
// A file is read in three steps: parse it, choose the columns, and place the values in them.

namespace nestgrad {

bool is_libsvm(std::string_view text);

/// Parses the text into sparse rows. Their `columns` are the indices as written in the file, until
/// `place_in_columns` is called.
Dataset parse_libsvm(std::string_view text, const std::string& source, BadRowPolicy policy);
/// Adds the rows of another file, which have not been placed either.
void append_libsvm(Dataset& rows, const Dataset& more);

/// Chooses the columns for a run's first file. If `may_stay_sparse` is set and the rows are wide
/// and mostly zero, they stay sparse, and only the indices that occur get a column. Otherwise every
/// index up to the highest gets one, starting from 1, or from 0 if some row has the index 0.
Columns index_columns(const Dataset& rows, bool may_stay_sparse);
/// Returns `width` dense columns, with indices that start from 0 or 1 by the same rule. This is for
/// rows whose width is already fixed, by data.shape or by a first file in another format.
Columns index_columns_of_width(const Dataset& rows, Index width);

/// Moves each value to the column that is named after its index, and makes the rows dense unless
/// `columns.sparse` is set. Values whose index has no column are dropped, with a notice.
void place_in_columns(Dataset& rows, const Columns& columns, const Notify& notify);

}  // namespace nestgrad
