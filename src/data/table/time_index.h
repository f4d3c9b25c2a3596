#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/table/cell_table.h"

namespace nestgrad {

/// Returns whether the text is a date or a time, such as 2020-01-31, 31/1/20, 2020-01, 3 Jan 2020
/// or 12:30. A range such as 10-19 is not.
bool is_date(std::string_view text);

/// Returns the columns of a time series that are its time index. Such a column has a name like
/// "date", or holds texts such as 2020-01-31 or Jan-20, time stamps such as 192607, or a count such
/// as 1, 2, 3. Throws an InputError if one has a cell such as "Average", whose row would otherwise
/// be read as one more period.
std::vector<Index> time_index_columns(const CellTable& table);

/// Returns whether a time index runs from the newest period to the oldest.
bool runs_backwards(const Cells& index);

}  // namespace nestgrad
