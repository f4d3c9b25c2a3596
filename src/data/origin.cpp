#include "data/origin.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

Origin::Part Origin::part_of(const std::string& source, Index number) const {
  const auto after = std::ranges::upper_bound(parts, number, {}, &Part::first_row);
  return after == parts.begin() ? Part{source} : *std::prev(after);
}

std::string Origin::place(const std::string& source, Index row, Index number) const {
  const Part part = part_of(source, number);
  if (!lines.empty() && lines[row] > 0) return fmt::format("{}:{}", part.path, lines[row]);
  return fmt::format("{}, row {}", part.path, number - part.first_row);
}

void reject_row(BadRow row, BadRowPolicy policy, std::vector<BadRow>& bad_rows) {
  if (policy == BadRowPolicy::kRefuse) {
    throw InputError(row.reason + "; data.bad_rows = \"skip\" leaves out what cannot be read");
  }
  bad_rows.push_back(std::move(row));
}

std::string name_beside(std::string_view own, std::string name) {
  const bool is_taken = (',' + std::string(own) + ',').find(',' + name + ',') != std::string::npos;
  return is_taken ? name + "_input" : name;
}

std::string with_input_column(const std::string& header, const std::string& name) {
  return name.empty() ? header : header + ',' + csv_cell(name_beside(header, name));
}

}  // namespace nestgrad
