#pragma once

#include <string>
#include <vector>

namespace nestgrad {

/// Whether a column tells the time: by its name, by cells such as 2020-01-31 or Jan-20, by whole
/// numbers such as 192607, or by a count such as 1, 2, 3. `cells` are its first few.
bool is_date_column(const std::string& name, std::vector<std::string> cells);

}  // namespace nestgrad
