#include "data/formats/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/interruption.h"
#include "base/text.h"
#include "data/formats/csv_records.h"
#include "data/table/categories.h"
#include "data/table/number_reader.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using Cells = std::vector<std::string_view>;

/// Like is_missing_mark, except that "None" and "null" are valid class names.
bool is_missing_label(std::string_view cell) {
  return is_missing_mark(cell) && lower_case(cell) != "none" && lower_case(cell) != "null";
}

/// Returns whether the record has `columns` cells, apart from any empty cells after them.
bool has_width(const Cells& cells, Index columns) {
  return std::ssize(cells) >= columns &&
         std::all_of(cells.begin() + columns, cells.end(), [](auto cell) { return cell.empty(); });
}

/// Recognizes the notes and totals that people write below a table, which are not data.
class FooterDetector {
 public:
  explicit FooterDetector(const CsvDialect& dialect)
      : columns_(dialect.columns), sample_(dialect.sample) {
    const auto has_text = [](auto& record) { return is_text_cell(record[0]); };
    text_first_ = 2 * std::ranges::count_if(dialect.sample, has_text) > std::ssize(dialect.sample);
  }

  /// Returns whether a record looks like a note. It must start with text, and be one of these:
  /// - a single cell;
  /// - a summary row, such as "Total" or "Mean";
  /// - a sentence that contains delimiters. It has the wrong number of cells, and either is
  ///   punctuated like a remark or stands below a first column of numbers.
  bool is_note(const Cells& cells) const {
    if (columns_ == 1 || !is_text_cell(cells[0])) return false;
    const auto rest = std::span(cells).subspan(1);
    if (std::ranges::all_of(rest, [](auto cell) { return cell.empty(); })) return true;
    const std::string word = lower_case(cells[0].substr(0, 16));
    if (word == "total" || word == "totals" || word == "grand total" || word == "sum" ||
        word == "average" || word == "mean") {
      // The word may instead be a category, if it recurs or if the first column holds text.
      return std::ranges::count(sample_, cells[0], [](auto& record) { return record[0]; }) < 2 &&
             (!text_first_ || word.find("total") != std::string::npos);
    }
    const bool prose = word[0] == '#' || word[0] == '*' || cells[0].ends_with(':') ||
                       cells[0].find(": ") != std::string_view::npos;
    return !has_width(cells, columns_) && (prose || !text_first_);
  }

  /// Returns the number of records from the current one to the end of the file, if all those that
  /// follow are notes and the total is at most 50. Otherwise it returns 0.
  Index count_to_end(CsvRecords records) const {
    constexpr Index kMostLines = 50;
    for (Index count = 1; count <= kMostLines; ++count) {
      if (!records.next()) return count;
      if (!is_note(records.cells())) break;
    }
    return 0;
  }

 private:
  Index columns_;
  const std::vector<std::vector<std::string>>& sample_;
  /// Whether the first column mostly holds text.
  bool text_first_;
};

/// Refuses a row of a time series whose date cell has no digit. A row such as "Total" or "Average"
/// would otherwise be read as one more period.
void check_dates(const CsvRecords& records, const CsvDialect& dialect, const Columns& columns) {
  const auto has_digit = [](std::string_view cell) {
    return cell.find_first_of("0123456789") != std::string_view::npos;
  };
  for (const Index column : columns.dates) {
    const std::string_view cell = records.cells()[column];
    if (cell.empty() || has_digit(cell) || dialect.sample.empty() ||
        column >= std::ssize(dialect.sample[0]) || !has_digit(dialect.sample[0][column])) {
      continue;
    }
    throw InputError(
        fmt::format("{}: {} is no date; remove that row", records.place(), quote(cell)));
  }
}

/// Collects the cells of one feature column that are not numbers.
class TextCellCollector {
 public:
  void add(Index row, std::string_view cell, std::size_t offset) {
    if (rows_.empty()) cells_ = {{}, std::string(cell), offset};
    rows_.push_back(row);
    builder_.add(cell);
  }

  TextCells finish(Index rows) {
    if (rows_.empty()) return {};
    const Categories found = builder_.finish();
    cells_.categories = {found.names, std::vector(rows, Categories::kUnknown)};
    for (std::size_t i = 0; i < rows_.size(); ++i)
      cells_.categories.codes[rows_[i]] = found.codes[i];
    return std::move(cells_);
  }

 private:
  TextCells cells_;
  std::vector<Index> rows_;
  CategoryBuilder builder_{folded_label};
};

}  // namespace

RawTable parse_csv(std::string_view text, const std::string& source, const CsvDialect& dialect,
                   const Columns& columns, const std::vector<std::string>& missing,
                   const Notify& notify) {
  CsvRecords records(text, dialect.delimiter, source);
  for (Index i = 0; i < dialect.preamble + (columns.names.empty() ? 0 : 1); ++i) records.next();

  RawTable table{.data = {}, .texts = {}, .place = [records](std::size_t offset) {
                   return records.place_of(offset);
                 }};
  Dataset& data = table.data;
  data.source = source;
  const Index width = columns.feature_count();
  data.shape = {width};
  NumberReader numbers(dialect.delimiter, missing);
  const FooterDetector footer(dialect);
  CategoryBuilder labels, groups;
  std::vector<TextCellCollector> texts(width);
  for (; records.next(); ++data.rows) {
    interruption_point();
    const Cells& cells = records.cells();
    if (const Index count =
            data.rows > 0 && footer.is_note(cells) ? footer.count_to_end(records) : 0) {
      notify(fmt::format("{}: skipped {} below the table, from {} on", records.place(),
                         count_of(count, "line"), quote(cells[0])));
      break;
    }
    if (!has_width(cells, dialect.columns)) {
      throw InputError(fmt::format("{}: this row has {}, but the table has {}", records.place(),
                                   count_of(std::ssize(cells), "cell"),
                                   count_of(dialect.columns, "column")));
    }
    check_dates(records, dialect, columns);
    data.numbers.resize((data.rows + 1) * width);
    for (Index column = 0; column < dialect.columns; ++column) {
      const std::string_view cell = cells[column];
      const Index role = columns.roles[column];
      if (role >= 0) {
        const std::optional<float> number = numbers.read(cell);
        data.numbers[data.rows * width + role] = number.value_or(NAN);
        if (!number) texts[role].add(data.rows, cell, records.offset());
      } else if (role != Columns::kIgnored) {
        if (is_missing_label(cell) || numbers.is_listed(cell)) {
          throw InputError(fmt::format("{}: the {} is missing ({} holds {})", records.place(),
                                       role == Columns::kLabel ? "label" : "group",
                                       columns.describe(column), quote(cell)));
        }
        (role == Columns::kLabel ? labels : groups).add(numbers.label(cell));
      }
    }
  }
  if (data.empty()) throw InputError(source + " has no rows below its header");
  data.labels = labels.finish();
  data.groups = groups.finish();
  for (TextCellCollector& column : texts) table.texts.push_back(column.finish(data.rows));
  return table;
}

}  // namespace nestgrad
