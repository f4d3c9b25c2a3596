#include "data/series/periods.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace nestgrad {
namespace {

/// Makes row `order[k]` of an array row k. A row has `size` elements.
template <class Values>
void reorder(Values& values, const std::vector<Index>& order, Index size = 1) {
  if (values.empty()) return;
  Values ordered(values.size());
  for (Index k = 0; k < std::ssize(order); ++k)
    std::copy_n(values.begin() + order[k] * size, size, ordered.begin() + k * size);
  values = std::move(ordered);
}

}  // namespace

double Periods::time_of(Index row) const {
  return set.origin.times.empty() ? static_cast<double>(set.number_of(row)) : set.origin.times[row];
}

std::string Periods::cell_text(Index row, Index asset) const {
  const std::string& name = assets[asset];
  if (const auto& place_of_cell = set.origin.series.place_of_cell) {
    return fmt::format("{} holds {:.7g} for {}", place_of_cell(set.number_of(row), name),
                       at(row, asset), quote(name));
  }
  return fmt::format("{}: column {} holds {:.7g}", set.place(row), quote(name), at(row, asset));
}

void Periods::sort() const {
  Origin& origin = set.origin;
  if (std::ranges::is_sorted(origin.times)) return;
  std::vector<Index> order = row_numbers(set.rows);
  std::ranges::stable_sort(order, {}, [&](Index row) { return origin.times[row]; });
  std::vector<Index> numbers = order;
  for (Index& row : numbers) row = set.number_of(row);
  origin.numbers = std::move(numbers);
  reorder(set.numbers, order, width());
  reorder(origin.lines, order);
  reorder(origin.times, order);
  for (auto* codes : {&set.labels.codes, &set.groups.codes}) reorder(*codes, order);
  for (auto* texts : {&origin.dates, &origin.ids}) reorder(*texts, order);
}

Index Periods::remove_empty() const {
  std::vector<bool> is_kept(set.rows);
  for (Index row = 0; row < set.rows; ++row) {
    is_kept[row] = std::any_of(&at(row, 0), &at(row, 0) + width(),
                               [](float value) { return !std::isnan(value); });
  }
  const Index count = std::ranges::count(is_kept, false);
  if (count > 0) set.keep_rows(is_kept);
  return count;
}

}  // namespace nestgrad
