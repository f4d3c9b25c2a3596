#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/data_options.h"
#include "data/table/cells/cell_table.h"

namespace nestgrad {

/// A loose test for a date: the cell has a digit but is not a number, and it either names a month
/// or has only characters that occur in dates and times.
bool is_date_text(const std::string& cell);

/// Returns whether a cell is a ticker such as 7203.T or 0700.HK.
bool is_numeric_ticker(std::string_view cell);

/// Returns the columns of a time series that are its time index. Such a column has a name like
/// "date", or holds texts such as 2020-01-31 or Jan-20, time stamps such as 192607, or a count such
/// as 1, 2, 3. Throws an InputError if one has a cell such as "Average", whose row would otherwise
/// be read as one more period.
std::vector<Index> time_index_columns(const CellTable& table, const DataOptions& options);

/// Gives the table's origin the times and the dates of the rows. They come from an `index` column
/// that gives each row a date of its own. If none does, the rows are taken to be sorted, in the
/// direction of the first such column.
void read_time_index(CellTable& table, const std::vector<Index>& index, DateOrder order);

}  // namespace nestgrad
