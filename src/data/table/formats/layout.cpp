#include "data/table/formats/layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "base/unicode.h"
#include "data/table/cells/cell_table.h"
#include "data/table/cells/written_date.h"
#include "data/table/cells/written_number.h"
#include "data/table/content_columns.h"

namespace nestgrad {
namespace {

using Records = std::span<const Record>;

/// Returns a cell's number, unless it has a unit. A name such as "3rd" or "2020 sales" has one.
std::optional<double> number_in(std::string_view cell) {
  const std::optional<WrittenNumber> number = parse_written_number(cell);
  if (!number || !(number->unit.empty() || number->unit == "%" || is_currency(number->unit))) {
    return std::nullopt;
  }
  return number->value;
}

/// Returns the unit of a number, "date" for a date, and nullopt for any other cell.
std::optional<std::string> measure_of(std::string_view cell) {
  if (const auto number = parse_written_number(cell)) return lower_case(number->unit);
  return parse_written_date(cell) ? std::optional<std::string>("date") : std::nullopt;
}

Index filled_cells(const Record& record) {
  return std::ssize(record) - std::ranges::count(record, "");
}

Index commonest_width(Records sample) {
  std::map<Index, Index> counts;
  for (const Record& record : sample) ++counts[std::ssize(record)];
  Index width = counts.begin()->first;
  for (const auto& [own, count] : counts) {
    if (count >= counts[width]) width = own;
  }
  return width;
}

/// Returns the cells of a column below the first record. Files that were joined end to end repeat
/// that record, and those repetitions do not count.
std::vector<std::string_view> below_first(Records table, std::size_t column) {
  std::vector<std::string_view> cells;
  for (const Record& record : table.subspan(1)) {
    if (column < record.size() && record != table[0]) cells.emplace_back(record[column]);
  }
  return cells;
}

bool recurs(Records table, std::size_t column) {
  const std::string top = lower_case(table[0][column]);
  return std::ranges::any_of(below_first(table, column),
                             [&](std::string_view cell) { return lower_case(cell) == top; });
}

/// Returns whether the column holds mostly numbers or dates, and its first cell is none of them.
bool stands_above_measures(Records table, std::size_t column) {
  const std::optional<std::string> own = measure_of(table[0][column]);
  Index balance = 0;
  for (const std::string_view cell : below_first(table, column)) {
    if (is_missing_mark(cell) || is_placeholder(cell)) continue;
    const std::optional<std::string> measure = measure_of(cell);
    if (own && measure == own) return false;
    balance += measure ? 1 : -1;
  }
  return balance > 0 && !recurs(table, column);
}

/// Detects a header above categorical columns. Every name in the first record must be a text that
/// does not recur in its column, while at least two columns often repeat their other values.
bool names_categorical_columns(Records table) {
  Index repeating = 0;
  for (std::size_t column = 0; column < table[0].size(); ++column) {
    if (table[0][column].empty()) continue;
    if (!is_text_cell(table[0][column]) || recurs(table, column)) return false;
    std::set<std::string> below;
    for (const std::string_view cell : below_first(table, column)) below.insert(lower_case(cell));
    if (2 * below.size() < table.size()) ++repeating;
  }
  return repeating >= 2;
}

/// Detects a header above free text or paths of images. Its names are short, and none recurs.
bool names_content_column(Records table) {
  constexpr Index kMostSpaces = 1;
  bool has_content = false;
  for (std::size_t column = 0; column < table[0].size(); ++column) {
    const std::string& name = table[0][column];
    if (name.empty()) continue;
    if (!is_text_cell(name) || recurs(table, column) ||
        std::ranges::count(name, ' ') > kMostSpaces || are_image_paths({&name, 1}) ||
        words_in(name).size() > 3)
      return false;
    const std::vector<std::string_view> below = below_first(table, column);
    const std::vector<std::string> cells(below.begin(), below.end());
    has_content = has_content || is_free_text(cells, 2) || are_image_paths(cells);
  }
  return has_content;
}

/// Guesses whether the first record is a header. It is one in any of these cases:
/// - it numbers the columns 0, 1, 2, ..., as pandas does by default;
/// - it names categorical columns;
/// - it has more texts above numeric columns than it has numbers;
/// - it has some such text, and its numbers increase, as years or wavelengths do.
bool looks_like_header(Records table) {
  const Record& first = table[0];
  if (table.size() == 1) return 2 * std::ranges::count_if(first, is_text_cell) > std::ssize(first);
  Index texts = 0;
  std::vector<double> numbers;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (const std::optional<double> number = number_in(first[column])) {
      numbers.push_back(*number);
    } else if (is_text_cell(first[column]) && !is_placeholder(first[column]) &&
               stands_above_measures(table, column)) {
      ++texts;
    }
  }
  bool rising = true, counting = numbers.size() >= 4 && numbers[0] == 0;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    rising = rising && numbers[i] > numbers[i - 1];
    // A label column that pandas joined on from another frame is numbered 0 again.
    const bool joined_label = i + 1 == numbers.size() && i >= 4 && numbers[i] == 0;
    counting = counting && (numbers[i] == numbers[i - 1] + 1 || joined_label);
  }
  const bool whole = std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  return counting || names_categorical_columns(table) || texts > std::ssize(numbers) ||
         (texts > 0 && rising && (whole || numbers.size() >= 8));
}

/// Returns whether the first record, which follows a header, holds units or further names. It has
/// no number, nothing that recurs, and some text above numbers. That text may be a placeholder only
/// if the record has nothing else.
bool describes_columns(Records table) {
  constexpr std::size_t kFewestRecords = 3;
  const bool has_words = !std::ranges::all_of(
      table[0], [](auto& cell) { return is_missing_mark(cell) || is_placeholder(cell); });
  bool is_above_numbers = false;
  for (std::size_t column = 0; column < table[0].size(); ++column) {
    const std::string& cell = table[0][column];
    if (is_missing_mark(cell)) continue;
    const bool is_above = stands_above_measures(table, column);
    if (number_in(cell) || recurs(table, column) || (measure_of(cell) && !is_above)) return false;
    is_above_numbers = is_above_numbers || (is_above && !(has_words && is_placeholder(cell)));
  }
  return is_above_numbers && table.size() >= kFewestRecords;
}

/// Returns the number of records above the table. Each is a comment or a single text. Above a
/// header, it may also be a short remark such as "Exported:, Monday".
Index count_preamble(Records sample) {
  constexpr Index kMostRemarks = 20;
  const Index width = commonest_width(sample);
  const auto is_title = [&](const Record& record) {
    return (record[0].starts_with('#') && std::ssize(record) != width) ||
           (filled_cells(record) == 1 && width > 1 && is_text_cell(record[0]));
  };
  Index titles = 0;
  while (titles + 1 < std::ssize(sample) && is_title(sample[titles])) ++titles;
  const auto is_short = [&](const Record& record) { return 2 * filled_cells(record) <= width; };
  Index remarks = titles;
  while (remarks + 2 < std::ssize(sample) && remarks < kMostRemarks && is_short(sample[remarks])) {
    ++remarks;
  }
  const Records rest = sample.subspan(remarks);
  const bool is_header =
      std::ranges::count_if(rest[0], is_text_cell) >= width - 1 && looks_like_header(rest);
  return is_header ? remarks : titles;
}

bool names_label(const Record& record, const TableRequest& request) {
  return std::ranges::any_of(record, [&](const std::string& cell) {
    return !cell.empty() && !parse_number(cell) && same_name(cell, request.options.columns.label);
  });
}

bool is_known_name(const std::string& cell, const TableRequest& request) {
  return std::ranges::any_of(request.known_names,
                             [&](auto& name) { return same_name(name, cell); });
}

/// Detects the training file's names in a later file, which may lack the label, and may have other
/// columns or another order. Every cell must be a text that does not recur in its column, and the
/// known ones must make up half of this file's columns, or half of the training file's features.
bool repeats_known_names(Records table, const TableRequest& request) {
  std::set<std::string> known;
  for (std::size_t column = 0; column < table[0].size(); ++column) {
    const std::string& cell = table[0][column];
    if (cell.empty()) continue;
    if (number_in(cell) || recurs(table, column)) return false;
    if (is_known_name(cell, request)) known.insert(cell);
  }
  return !known.empty() &&
         2 * known.size() >= std::min(table[0].size(), request.known_names.size() - 1);
}

/// Returns whether a record of a time series starts with a word that heads its dates, its assets or
/// their fields. Its other cells may then be tickers such as 7203.T, which look like numbers.
bool heads_series(const Record& record, const TableRequest& request) {
  return request.options.needs.time_series && !request.options.has_first_rules() &&
         is_one_of(lower_case(record[0]),
                   {"date", "datetime", "ticker", "symbols", "price", "attributes"});
}

bool starts_with_header(Records table, const TableRequest& request) {
  if (heads_series(table[0], request)) return true;
  if (request.may_be_lines) {
    if (std::ranges::any_of(table[0], [&](auto& cell) { return is_known_name(cell, request); }))
      return true;
    if (table[0].size() == 1) return false;
  }
  return looks_like_header(table) || table[0] == request.known_names ||
         repeats_known_names(table, request) || names_label(table[0], request) ||
         (!request.options.has_first_rules() && names_content_column(table));
}

/// Rates a header row as the names of the columns. Names are the ones that the user or the training
/// file gives, or else they all differ and are more than a letter and a number, as in X1.
Index worth_as_names(const Record& record, const TableRequest& request) {
  if (record == request.known_names) return 3 * std::ssize(record);
  std::set<std::string> different;
  for (const std::string& name : record) {
    const bool is_counter = name.size() >= 2 && std::all_of(name.begin() + 1, name.end(), is_digit);
    const bool is_unit = name.starts_with('(') || name.starts_with('[') || is_placeholder(name);
    if (!is_counter && !is_unit && !name.starts_with("Unnamed:")) different.insert(name);
  }
  return std::ssize(different) + (names_label(record, request) ? std::ssize(record) : 0);
}

/// Returns whether a record with few cells is no remark, but has the merged cells of a sheet that
/// tell apart the equal names below them.
bool groups_columns(const Record& record, const Record& below) {
  return record.size() == below.size() && filled_cells(record) >= 2 &&
         std::set(below.begin(), below.end()).size() < below.size() &&
         std::ranges::count(below, "") <= 1;
}

/// Returns whether the header lacks a name for a first column of row names, as R writes it.
bool lacks_first_name(Records table) {
  const std::size_t width = table[0].size() + 1;
  const std::vector<std::string_view> first = below_first(table, 0);
  return table.size() > 1 &&
         std::ranges::all_of(table.subspan(1), [&](auto& row) { return row.size() == width; }) &&
         std::ranges::any_of(table.subspan(1), [](auto& row) { return !row.back().empty(); }) &&
         std::set(first.begin(), first.end()).size() == first.size() &&
         std::ranges::all_of(table[0], is_text_cell);
}

}  // namespace

bool is_text_cell(std::string_view cell) { return !is_missing_mark(cell) && !number_in(cell); }

TableLayout find_layout(std::vector<Record> sample, const TableRequest& request) {
  constexpr Index kMostHeaderRows = 4;
  TableLayout layout{.preamble = count_preamble(sample)};
  if (request.options.needs.time_series && layout.preamble > 0 &&
      groups_columns(sample[layout.preamble - 1], sample[layout.preamble]))
    --layout.preamble;
  sample.erase(sample.begin(), sample.begin() + layout.preamble);
  const Records table = sample;
  const TableOptions::Header given = request.options.table.header;
  if (given != TableOptions::Header::kAbsent && lacks_first_name(table))
    sample[0].emplace(sample[0].begin());
  // NumPy's savetxt writes the header as a comment.
  if (sample[0][0].starts_with("# ")) sample[0][0].erase(0, 2);
  const bool has_header = given != TableOptions::Header::kDetect
                              ? given == TableOptions::Header::kPresent
                              : starts_with_header(table, request);
  for (layout.header_rows = has_header ? 1 : 0;
       has_header && layout.header_rows < std::min(kMostHeaderRows, std::ssize(table)) &&
       (heads_series(table[layout.header_rows], request) ||
        describes_columns(table.subspan(layout.header_rows)));
       ++layout.header_rows) {
    const Record& row = table[layout.header_rows];
    if (worth_as_names(row, request) > worth_as_names(table[layout.naming_row], request)) {
      layout.naming_row = layout.header_rows;
    }
  }
  const auto is_blank = [&](std::size_t column) {
    return std::ranges::all_of(
        table, [&](auto& row) { return column >= row.size() || row[column].empty(); });
  };
  Record first = table[layout.naming_row];
  while (first.size() > 1 && is_blank(first.size() - 1)) first.pop_back();
  layout.width = std::ssize(first);
  if (has_header) layout.names = std::move(first);
  return layout;
}

}  // namespace nestgrad
