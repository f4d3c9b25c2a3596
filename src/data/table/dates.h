#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nestgrad {

/// Such as 2020-01-31, 31/1/20, 2020-01, 3 Jan 2020 or 12:30; not a range such as 10-19.
bool is_date(std::string_view text);

/// Whether a column of a time series tells the time: by its name, by cells such as 2020-01-31 or
/// Jan-20, by whole numbers such as 192607, or by a count such as 1, 2, 3. `cells` are its first
/// few.
bool is_date_column(const std::string& name, std::vector<std::string> cells);

}  // namespace nestgrad
