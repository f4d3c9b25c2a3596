#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nestgrad {

/// Returns whether the text is a date or a time, such as 2020-01-31, 31/1/20, 2020-01, 3 Jan 2020
/// or 12:30. A range such as 10-19 is not.
bool is_date(std::string_view text);

/// Returns whether a column of a time series is its time index, given the column's name and its
/// first few `cells`. It is if it has a name such as "date", or holds texts such as 2020-01-31 or
/// Jan-20, time stamps such as 192607, or a count such as 1, 2, 3.
bool is_date_column(const std::string& name, std::vector<std::string> cells);

}  // namespace nestgrad
