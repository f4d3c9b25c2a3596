#include "data/formats/libsvm.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/interruption.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

struct Entry {
  std::int32_t index;
  float value;
};

std::optional<Entry> parse_entry(std::string_view cell) {
  Entry entry{};
  const char* last = cell.data() + cell.size();
  const auto [colon, error] = std::from_chars(cell.data(), last, entry.index);
  if (error != std::errc() || entry.index < 0 || colon == last || *colon != ':')
    return std::nullopt;
  const std::optional<double> value = parse_number({colon + 1, last});
  if (!value || !(std::abs(*value) <= std::numeric_limits<float>::max())) return std::nullopt;
  entry.value = static_cast<float>(*value);
  return entry;
}

/// Splits a line at its blanks, up to any comment, which starts with '#'.
void split_line(std::string_view line, std::vector<std::string_view>& cells) {
  cells.clear();
  line = line.substr(0, line.find('#'));
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  for (const auto* at = line.begin();
       (at = std::find_if_not(at, line.end(), is_blank)) != line.end();) {
    const auto* end = std::find_if(at, line.end(), is_blank);
    cells.emplace_back(std::exchange(at, end), end);
  }
}

/// Fills `entries` with a row's pairs in the order of their indices. Returns what is wrong with the
/// cells, or "".
std::string parse_entries(std::span<const std::string_view> cells, std::vector<Entry>& entries) {
  entries.clear();
  for (const std::string_view cell : cells) {
    if (cell.starts_with("qid:")) continue;
    const std::optional<Entry> entry = parse_entry(cell);
    if (!entry) return quote(cell) + " is not INDEX:VALUE, with a finite value";
    entries.push_back(*entry);
  }
  std::ranges::sort(entries, {}, &Entry::index);
  const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::index);
  return twice == entries.end() ? "" : fmt::format("the index {} comes twice", twice->index);
}

Columns columns_named(const std::vector<Index>& indices) {
  Columns columns{{}, row_numbers(std::ssize(indices))};
  for (const Index index : indices) columns.names.push_back(std::to_string(index));
  return columns;
}

Index first_index(const Dataset& rows) { return std::ranges::min(rows.columns) == 0 ? 0 : 1; }

void require_dense_memory(const Dataset& rows, Index width) {
  // This is a rough allowance for a column's name, scaling and model parameters.
  constexpr double kBytesOfAColumn = 100;
  require_memory(
      (static_cast<double>(rows.rows) * sizeof(float) + kBytesOfAColumn) * width,
      fmt::format("{}, as a dense table of {} (only a linear classifier keeps it sparse),",
                  rows.source, count_of(width, "column")));
}

}  // namespace

bool is_libsvm(std::string_view text) {
  // The first line with at least two cells decides. A table's second cell may be a time such as
  // 12:30, which looks like a pair, so the third cell must have a colon too.
  std::optional<bool> answer;
  std::vector<std::string_view> cells;
  for_each_line(text.substr(0, 1 << 20), [&](std::string_view line, Index number) {
    if (answer || number > 1000) return;
    split_line(line, cells);
    if (cells.size() < 2) return;
    const bool has_labels = cells[0].find_first_of(",;\"") == std::string_view::npos ||
                            cells[0].find_first_not_of("0123456789,") == std::string_view::npos;
    answer = has_labels && (cells[1].starts_with("qid:") || parse_entry(cells[1])) &&
             (cells.size() == 2 || cells[2].find(':') != std::string_view::npos);
  });
  return answer.value_or(false);
}

Dataset parse_libsvm(std::string_view text, const std::string& source, BadRowPolicy policy) {
  constexpr double kBytesOfAValue = 24, kBytesOfARow = 64;
  require_memory(kBytesOfAValue * std::ranges::count(text, ':') +
                     kBytesOfARow * std::ranges::count(text, '\n'),
                 source);
  Dataset data;
  data.source = source;
  data.origin.format = "LIBSVM";
  data.starts = {0};
  CategoryBuilder labels;
  std::vector<std::string_view> cells;
  std::vector<Entry> entries;
  for_each_line(text, [&](std::string_view written, Index line) {
    interruption_point();
    split_line(written, cells);
    if (cells.empty()) return;
    if (cells[0].find(',') != std::string_view::npos) {
      throw InputError(fmt::format(
          "{}:{}: this row has several labels, {}, and nestgrad takes one for each row; keep one, "
          "or write a file for each label that says whether a row has it",
          source, line, quote(cells[0])));
    }
    const bool has_label = cells[0].find(':') == std::string_view::npos;
    const std::string fault = parse_entries(std::span(cells).subspan(has_label ? 1 : 0), entries);
    if (!fault.empty()) {
      reject_row(
          {source, data.rows, fmt::format("{}:{}: {}", source, line, fault), std::string(written)},
          policy, data.origin.bad_rows);
      entries.clear();
    }
    has_label&& fault.empty() ? labels.add(cells[0]) : labels.add_unknown();
    for (const Entry& entry : entries) {
      data.columns.push_back(entry.index);
      data.numbers.push_back(entry.value);
    }
    data.starts.push_back(std::ssize(data.numbers));
    data.origin.lines.push_back(line);
    ++data.rows;
  });
  if (data.numbers.empty()) throw InputError(source + " has no features");
  data.labels = labels.finish();
  return data;
}

void append_libsvm(Dataset& rows, const Dataset& more) {
  const Index values = std::ssize(rows.numbers);
  require_memory(24.0 * (values + std::ssize(more.numbers)),
                 more.source + ", with the files before it,");
  for (const Index start : std::span(more.starts).subspan(1)) rows.starts.push_back(values + start);
  rows.columns.insert(rows.columns.end(), more.columns.begin(), more.columns.end());
  rows.numbers.insert(rows.numbers.end(), more.numbers.begin(), more.numbers.end());
  append(rows.labels, more.labels);
  for (const BadRow& bad : more.origin.bad_rows)
    rows.origin.bad_rows.emplace_back(bad).row += rows.rows;
  if (rows.origin.parts.empty()) rows.origin.parts.push_back({rows.source});
  rows.origin.parts.push_back({more.source, rows.rows});
  rows.origin.lines.insert(rows.origin.lines.end(), more.origin.lines.begin(),
                           more.origin.lines.end());
  rows.rows += more.rows;
}

Columns index_columns(const Dataset& rows, bool may_stay_sparse) {
  // Rows that are narrow, or have at least one value in eight cells, are stored densely. That is
  // faster for them, and allows their features to be centred.
  constexpr Index kNarrow = 256, kCellsToAValue = 8;
  const Index width = std::ranges::max(rows.columns) - first_index(rows) + Index{1};
  if (!may_stay_sparse || width <= kNarrow ||
      rows.rows * width <= kCellsToAValue * std::ssize(rows.numbers)) {
    return index_columns_of_width(rows, width);
  }
  Pages<std::int32_t> used = rows.columns;
  std::ranges::sort(used);
  Columns columns = columns_named({used.begin(), std::unique(used.begin(), used.end())});
  columns.sparse = true;
  return columns;
}

Columns index_columns_of_width(const Dataset& rows, Index width) {
  require_dense_memory(rows, width);
  std::vector<Index> indices(width);
  std::iota(indices.begin(), indices.end(), first_index(rows));
  return columns_named(indices);
}

void place_in_columns(Dataset& rows, const Columns& columns, const Notify& notify) {
  std::vector<double> indices;
  for (const std::string& name : columns.names) indices.push_back(parse_number(name).value_or(-1));
  const Index width = std::ssize(indices), before = std::ssize(rows.numbers);
  Index kept = 0;
  for (Index row = 0, k = 0; row < rows.rows; rows.starts[++row] = kept) {
    for (; k < rows.starts[row + 1]; ++k) {
      const auto found = std::ranges::lower_bound(indices, rows.columns[k]);
      if (found == indices.end() || *found != rows.columns[k]) continue;
      rows.columns[kept] = static_cast<std::int32_t>(found - indices.begin());
      rows.numbers[kept++] = rows.numbers[k];
    }
  }
  rows.columns.resize(kept);
  rows.numbers.resize(kept);
  rows.shape = {width};
  if (kept < before) {
    notify(fmt::format("{}: left out {} at indices that the training data lacks", rows.source,
                       count_of(before - kept, "value")));
  }
  if (columns.sparse) return;

  require_dense_memory(rows, width);
  Pages<float> dense(rows.rows * width, 0.0F);
  for (Index row = 0; row < rows.rows; ++row) {
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
      dense[row * width + rows.columns[k]] = rows.numbers[k];
    }
  }
  rows.numbers = std::move(dense);
  rows.starts = Pages<Index>();
  rows.columns = Pages<std::int32_t>();
}

}  // namespace nestgrad
