#include "data/table/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "data/table/categories.h"
#include "data/table/cells/first_rules.h"

namespace nestgrad {
namespace {

/// Adding 0.0 turns -0 into 0.
std::string number_name(double number) {
  return std::isnan(number) ? "" : fmt::format("{}", number + 0.0);
}

}  // namespace

Categories levels_in(std::span<const double> numbers) {
  Categories levels;
  std::unordered_map<double, std::int32_t> codes;
  levels.codes.reserve(numbers.size());
  for (const double number : numbers) {
    // No cell is infinite, and NaN cannot be a key.
    const auto [entry, is_new] =
        codes.try_emplace(std::isnan(number) ? INFINITY : number, levels.names.size());
    if (is_new) levels.names.push_back(number_name(number));
    levels.codes.push_back(entry->second);
  }
  return levels;
}

Categories levels_in(const NumberColumn& column, bool first_rules) {
  if (first_rules) {
    CategoryBuilder builder(folded_by_first_rules);
    column.cells.for_each([&](Index row, std::string_view cell) {
      const auto number = static_cast<float>(column.values()[row]);
      builder.add(column.has_text(row) ? std::string(cell)
                  : std::isnan(number) ? ""
                                       : fmt::format("{}", number));
    });
    return builder.finish();
  }
  if (column.parsed.empty() && !column.cells.is_single()) return levels_in(column.values());
  CategoryBuilder builder(folded_label);
  column.cells.for_each([&](Index row, std::string_view cell) {
    const double number = column.values()[row];
    if (std::isnan(number)) return builder.add(column.has_text(row) ? cell : "");
    // A long code has digits that the number lacks, and "12A" is not "12B".
    const std::string_view bare = trim(cell.substr(0, cell.size() - (cell.ends_with('%') ? 1 : 0)));
    const bool is_plain = parse_number(bare) || is_one_of(lower_case(cell), {"true", "false"}) ||
                          (column.has_decimal_comma && parse_number(bare, ','));
    const bool by_value = is_plain && std::abs(number) < 1e15 && !column.cells.is_single();
    by_value ? builder.add(number_name(number)) : builder.add(cell);
  });
  return builder.finish();
}

std::vector<std::string> choose_levels(const Categories& all, const std::vector<bool>& counted,
                                       bool coded) {
  constexpr Index kMostLevels = 100;
  std::vector<Index> counts(all.names.size()), order = row_numbers(std::ssize(counts));
  for (std::size_t row = 0; row < counted.size(); ++row)
    counts[all.codes[row]] += counted[row] ? 1 : 0;
  std::erase_if(order, [&](Index code) { return counts[code] == 0; });
  std::ranges::sort(order, [&](Index a, Index b) {
    return counts[a] != counts[b] ? counts[a] > counts[b] : all.names[a] < all.names[b];
  });
  const Index repeated = std::ranges::count_if(counts, [](Index count) { return count > 1; });
  order.resize(std::min(std::ssize(order), std::max(kMostLevels, coded ? repeated : 0)));
  std::vector<std::string> names;
  names.reserve(order.size());
  for (const Index code : order) names.push_back(all.names[code]);
  sort_names(names);
  return names;
}

std::vector<float> level_numbers(const Categories& all, std::span<const std::string> levels) {
  std::unordered_map<std::string, float> numbers;
  for (std::size_t k = 0; k < levels.size(); ++k) numbers.emplace(levels[k], k + 1);
  std::vector<float> of_name, of_row(all.codes.size());
  for (const std::string& name : all.names) {
    const auto found = numbers.find(name);
    of_name.push_back(found == numbers.end() ? 0 : found->second);
  }
  std::ranges::transform(all.codes, of_row.begin(),
                         [&](std::int32_t code) { return of_name[code]; });
  return of_row;
}

}  // namespace nestgrad
