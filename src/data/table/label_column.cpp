#include "data/table/label_column.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "data/table/categories.h"

namespace nestgrad {

Categories read_label_column(const CellTable& table, Index column, const DataOptions& options) {
  CategoryBuilder builder;
  table.columns[column].for_each([&](Index /*row*/, std::string_view cell) {
    if ((is_missing_mark(cell) && !is_one_of(lower_case(cell), {"none", "null"})) ||
        std::ranges::count(options.missing, cell) > 0) {
      return builder.add_unknown();
    }
    const bool may_have_comma = table.delimiter != ',' && cell.find(',') != std::string_view::npos;
    const std::optional<double> number = may_have_comma ? parse_number(cell, ',') : std::nullopt;
    number ? builder.add_number(*number) : builder.add(cell);
  });
  Categories labels = builder.finish();
  if (options.has_first_rules()) return labels;
  std::vector<std::string> numbers = labels.names;
  std::erase_if(numbers, is_placeholder);
  if (numbers.size() == labels.names.size() ||
      !std::ranges::all_of(numbers, [](auto& name) { return parse_number(name).has_value(); })) {
    return labels;
  }
  Categories only_numbers = labels;
  recode(only_numbers, numbers);
  const auto unknown = [](const Categories& own) {
    return std::ranges::count(own.codes, Categories::kUnknown);
  };
  return 20 * (unknown(only_numbers) - unknown(labels)) <= table.rows ? only_numbers : labels;
}

std::string label_advice(const CellTable& table, const Columns& columns) {
  constexpr Index kRows = 2000, kMostValues = 100;
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::pair<Index, Index>> candidates;
  for (Index column = 0; column < table.width(); ++column) {
    if (columns.roles[column] < 0) continue;
    std::set<std::string> values;
    Index filled = 0;
    // The rows are taken from all over the file, which may be sorted by class.
    table.columns[column].for_each([&, step = table.rows / kRows + 1](Index row, auto cell) {
      if (is_missing_mark(cell)) return;
      ++filled;
      if (row % step == 0 && std::ssize(values) <= kMostValues) values.emplace(cell);
    });
    const Index count = std::ssize(values);
    if (count >= 2 && count <= std::min(kMostValues, std::max<Index>(2, table.rows / 10)) &&
        2 * filled > table.rows) {
      candidates.emplace_back(count, column);
    }
  }
  std::ranges::sort(candidates);
  std::vector<std::string> named;
  for (const auto& [count, column] :
       std::span(candidates).first(std::min(candidates.size(), kMostNamed))) {
    named.push_back(fmt::format("{} ({} values)", columns.title(column), count));
  }
  return named.empty() ? "" : "--label could name " + join(named);
}

}  // namespace nestgrad
