#include "data/table/relabel.h"

#include <algorithm>
#include <map>

#include "base/interruption.h"
#include "base/text.h"
#include "data/formats/csv_dialect.h"
#include "data/formats/csv_records.h"
#include "data/formats/file_bytes.h"
#include "data/table/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using Cells = std::vector<std::string_view>;

/// Reads a table's file again, and copies its records with new labels.
class Relabeller {
 public:
  Relabeller(const Dataset& data, const Columns& columns, Index label_column)
      : data_(data),
        has_header_(!columns.names.empty()),
        width_(std::ssize(columns.roles)),
        label_column_(label_column),
        text_(read_text()),
        dialect_(detect_dialect(text_, data.source)),
        separator_(dialect_.delimiter == ' ' ? ',' : dialect_.delimiter) {}

  std::optional<std::string> table(std::span<const Index> labels) const {
    CsvRecords records(text_, dialect_.delimiter, data_.source);
    for (Index i = 0; i < dialect_.preamble; ++i) records.next();
    std::string table;
    table.reserve(text_.size());
    if (has_header_ && advance(records)) add_line(records.cells(), table);
    for (Index row = 0; row < data_.first_row; ++row) records.next();

    const std::optional<std::vector<std::string>> spellings = label_spellings(records);
    if (!spellings) return std::nullopt;
    Cells cells;
    for (Index row = 0; row < data_.rows && advance(records); ++row) {
      cells = records.cells();
      if (labels[row] != data_.labels.codes[row]) cells[label_column_] = (*spellings)[labels[row]];
      add_line(cells, table);
    }
    // If decoding changed the size, the file had a byte-order mark or was not UTF-8, so it probably
    // came from a spreadsheet. Without a mark, that program would misread UTF-8 as its own code
    // page.
    const bool plain = std::ranges::all_of(table, [](unsigned char byte) { return byte < 0x80; });
    if (!plain && size_as_saved_ != text_.size()) table.insert(0, "\xEF\xBB\xBF");
    return table;
  }

 private:
  std::string read_text() {
    std::string bytes = read_bytes(data_.source);
    size_as_saved_ = bytes.size();
    return decode_text(std::move(bytes), data_.source);
  }

  /// Moves to the next record, and returns false if there is none or it has too few cells.
  bool advance(CsvRecords& records) const {
    interruption_point();
    return records.next() && std::ssize(records.cells()) >= width_;
  }

  /// Returns the file's own spelling of each label, indexed by code. Returns nullopt if the labels
  /// in the file differ from those that were loaded.
  std::optional<std::vector<std::string>> label_spellings(CsvRecords records) const {
    std::vector<std::string> spellings = data_.labels.names;
    std::map<std::string, Index, std::less<>> codes;
    for (const std::int32_t code : data_.labels.codes) {
      if (!advance(records)) return std::nullopt;
      const std::string_view cell = records.cells()[label_column_];
      auto known = codes.find(cell);
      if (known == codes.end()) {
        const std::string name = canonical_label(is_comma_number(cell) ? with_point(cell) : cell);
        known = codes.emplace(cell, find_label(data_.labels.names, name)).first;
        if (name == data_.labels.names[code]) spellings[code] = cell;
      }
      if (known->second != code) return std::nullopt;
    }
    return spellings;
  }

  static std::string with_point(std::string_view cell) {
    std::string number(cell);
    std::ranges::replace(number, ',', '.');
    return number;
  }

  bool is_comma_number(std::string_view cell) const {
    return cell.find(',') != std::string_view::npos && parse_number(with_point(cell));
  }

  void add_line(const Cells& cells, std::string& table) const {
    for (const std::string_view cell : std::span(cells).first(width_)) {
      if (!is_comma_number(cell)) {
        table += csv_cell(cell);
      } else {
        const char* quote = separator_ == ',' ? "\"" : "";
        table.append(quote).append(cell).append(quote);
      }
      table += separator_;
    }
    table.back() = '\n';
  }

  const Dataset& data_;
  bool has_header_;
  Index width_;
  Index label_column_;
  std::size_t size_as_saved_ = 0;
  std::string text_;
  CsvDialect dialect_;
  char separator_;
};

}  // namespace

std::optional<std::string> relabelled_table(const Dataset& data, const Columns& columns,
                                            std::span<const Index> labels) {
  const auto label = std::ranges::find(columns.roles, Columns::kLabel);
  std::error_code ignored;
  if (label == columns.roles.end() || !std::filesystem::is_regular_file(data.source, ignored))
    return std::nullopt;
  try {
    return Relabeller(data, columns, label - columns.roles.begin()).table(labels);
  } catch (const InputError&) {
    // The relabelled table is an optional output, so failing to make it must not fail the run.
    return std::nullopt;
  }
}

}  // namespace nestgrad
