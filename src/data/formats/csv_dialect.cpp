#include "data/formats/csv_dialect.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "data/formats/csv_records.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using Record = std::vector<std::string>;
using Records = std::vector<Record>;

Records first_records(std::string_view text, char delimiter, const std::string& source) {
  constexpr std::size_t kRecords = 64;
  Records sample;
  CsvRecords records(text, delimiter, source);
  try {
    while (sample.size() < kRecords && records.next()) {
      sample.emplace_back(records.cells().begin(), records.cells().end());
    }
  } catch (const InputError&) {
    // A wrong delimiter can make the quotes look unbalanced. If the delimiter is right, parse_csv
    // meets the same error and reports it.
  }
  return sample;
}

/// A number of cells, and how many records have that many.
struct Width {
  Index cells = 0;
  Index records = 0;
};

Width commonest_width(const Records& sample) {
  std::map<Index, Index> counts;
  for (const Record& record : sample) ++counts[std::ssize(record)];
  Width commonest;
  for (const auto& [cells, records] : counts) {
    if (records >= commonest.records) commonest = {cells, records};
  }
  return commonest;
}

/// Parses a number with either decimal mark and an optional percent sign.
std::optional<double> any_number(std::string_view cell) {
  if (cell.ends_with('%')) cell = trim(cell.substr(0, cell.size() - 1));
  const std::optional<double> number = parse_number(cell);
  return number ? number : parse_number(cell, ',');
}

/// Returns whether a record is a comment, or a single text cell above a wider table.
bool is_preamble(const Record& record, Index columns) {
  const bool lone =
      std::all_of(record.begin() + 1, record.end(), [](auto& cell) { return cell.empty(); });
  if (record[0].starts_with('#') && std::ssize(record) != columns) return true;
  return lone && columns > 1 && is_text_cell(record[0]);
}

/// Returns whether a column holds more numbers than texts below the first record.
bool is_numeric_below(const Records& table, std::size_t column) {
  Index numbers = 0, texts = 0;
  for (std::size_t row = 1; row < table.size(); ++row) {
    if (column >= table[row].size() || is_missing_mark(table[row][column])) continue;
    ++(any_number(table[row][column]) ? numbers : texts);
  }
  return numbers > texts;
}

/// Detects a header above categorical columns. Every name in the first record must be a text that
/// does not recur in its column, while at least two columns often repeat their other values.
bool names_categorical_columns(const Records& table) {
  const Record& first = table[0];
  Index repeating = 0;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (first[column].empty()) continue;
    std::set<std::string> below;
    for (const Record& record : std::span(table).subspan(1)) {
      if (column < record.size()) below.insert(lower_case(record[column]));
    }
    if (!is_text_cell(first[column]) || below.contains(lower_case(first[column]))) return false;
    if (2 * below.size() < table.size()) ++repeating;
  }
  return repeating >= 2;
}

/// Guesses whether the first record is a header. It is one in any of these cases:
/// - it numbers the columns 0, 1, 2, ..., as pandas does by default;
/// - it names categorical columns;
/// - it has more texts above numeric columns than it has numbers;
/// - it has some such text, and its numbers increase, as years or wavelengths do.
bool looks_like_header(const Records& table) {
  const Record& first = table[0];
  if (table.size() == 1)
    return 2 * std::count_if(first.begin(), first.end(), is_text_cell) > std::ssize(first);
  Index texts = 0;
  std::vector<double> numbers;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (const std::optional<double> number = any_number(first[column])) {
      numbers.push_back(*number);
    } else if (is_text_cell(first[column]) && is_numeric_below(table, column)) {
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
  const bool whole = std::all_of(numbers.begin(), numbers.end(),
                                 [](double number) { return number == std::floor(number); });
  return counting || names_categorical_columns(table) || texts > std::ssize(numbers) ||
         (texts > 0 && rising && (whole || numbers.size() >= 8));
}

}  // namespace

bool is_missing_mark(std::string_view cell) {
  constexpr std::array<std::string_view, 8> kMarks{"",    "?",    "na",   "n/a",
                                                   "nan", "null", "none", "#n/a"};
  return cell.size() <= 4 && std::count(kMarks.begin(), kMarks.end(), lower_case(cell)) > 0;
}

bool is_text_cell(std::string_view cell) { return !is_missing_mark(cell) && !any_number(cell); }

CsvDialect detect_dialect(std::string_view text, const std::string& source) {
  // The first delimiter that splits the typical record wins. The semicolon is tried before the
  // comma, because a file separated by semicolons may contain decimal commas.
  CsvDialect dialect;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    if (commonest_width(first_records(text, delimiter, source)).cells < 2) continue;
    dialect.delimiter = delimiter;
    break;
  }
  Records table = first_records(text, dialect.delimiter, source);
  if (table.empty()) {
    // If a syntax error left the sample empty, this throws it.
    CsvRecords(text, dialect.delimiter, source).next();
    throw InputError(source + " is empty");
  }

  const Index usual = commonest_width(table).cells;
  while (table.size() > 1 && is_preamble(table[0], usual)) {
    table.erase(table.begin());
    ++dialect.preamble;
  }
  const auto is_blank = [&](std::size_t column) {
    return std::all_of(table.begin(), table.end(), [&](const Record& record) {
      return column >= record.size() || record[column].empty();
    });
  };
  dialect.looks_like_header = looks_like_header(table);
  dialect.first_record = table[0];
  while (is_blank(dialect.first_record.size() - 1)) dialect.first_record.pop_back();
  dialect.columns = std::ssize(dialect.first_record);
  dialect.sample.assign(table.begin() + 1, table.end());
  return dialect;
}

}  // namespace nestgrad
