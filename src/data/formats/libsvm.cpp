#include "data/formats/libsvm.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/interruption.h"
#include "base/text.h"
#include "data/formats/csv_records.h"
#include "data/formats/file_bytes.h"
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

/// Returns the current record's cells, up to any comment that starts with '#'.
std::span<const std::string_view> content_of(const CsvRecords& records) {
  const std::vector<std::string_view>& cells = records.cells();
  return {cells.begin(),
          std::ranges::find_if(cells, [](auto cell) { return cell.starts_with('#'); })};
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
  CsvRecords records(text.substr(0, 1 << 20), ' ', "");
  try {
    for (int line = 0; line < 100 && records.next(); ++line) {
      const auto cells = content_of(records);
      if (cells.size() < 2) continue;
      const auto is_pair = [](auto cell) { return cell.starts_with("qid:") || parse_entry(cell); };
      return cells[0].find_first_of(",;") == std::string_view::npos && is_pair(cells[1]) &&
             (cells.size() == 2 || cells[2].find(':') != std::string_view::npos);
    }
  } catch (const InputError&) {
    // Unbalanced quotes suggest a table, since LIBSVM files have no quotes.
  }
  return false;
}

Dataset parse_libsvm(std::string_view text, const std::string& source) {
  Dataset data;
  data.source = source;
  data.starts = {0};
  CategoryBuilder labels;
  std::vector<Entry> entries;
  for (CsvRecords records(text, ' ', source); records.next();) {
    interruption_point();
    const auto cells = content_of(records);
    if (cells.empty()) continue;
    if (cells[0].find_first_of(":,") != std::string_view::npos) {
      throw InputError(fmt::format("{}: a row must start with one label, not {}", records.place(),
                                   quote(cells[0])));
    }
    labels.add(cells[0]);
    entries.clear();
    for (const std::string_view cell : cells.subspan(1)) {
      if (cell.starts_with("qid:")) continue;
      const std::optional<Entry> entry = parse_entry(cell);
      if (!entry) {
        throw InputError(fmt::format("{}: {} is not INDEX:VALUE, with a finite value",
                                     records.place(), quote(cell)));
      }
      entries.push_back(*entry);
    }
    std::ranges::sort(entries, {}, &Entry::index);
    if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::index);
        twice != entries.end()) {
      throw InputError(fmt::format("{}: the index {} comes twice", records.place(), twice->index));
    }
    for (const Entry& entry : entries) {
      data.columns.push_back(entry.index);
      data.numbers.push_back(entry.value);
    }
    data.starts.push_back(std::ssize(data.numbers));
    ++data.rows;
  }
  if (data.numbers.empty()) throw InputError(source + " has no features");
  data.labels = labels.finish();
  return data;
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
