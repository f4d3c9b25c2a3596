#pragma once

#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "data/origin.h"

// A table as a file holds it. Every table format is parsed into this form, and only then are the
// cells interpreted. That is why all formats give the same features.

namespace nestgrad {

/// The cells of one column. They are kept as numbers if the format gave only numbers, and
/// otherwise as the texts that were written.
class Cells {
 public:
  Cells() = default;
  /// NaN is an empty cell. `is_single` says that the numbers were stored as 32-bit floats.
  explicit Cells(std::vector<double> numbers, bool is_single = false)
      : size_(std::ssize(numbers)), numbers_(std::move(numbers)), is_single_(is_single) {}
  /// Each of the `size` texts is followed by a NUL.
  Cells(std::string texts, Index size) : size_(size), texts_(std::move(texts)) {}

  /// Adds a text, which must have no NUL.
  void add(std::string_view text) {
    if (!numbers_.empty()) convert_to_texts();
    texts_.append(text).push_back('\0');
    ++size_;
  }
  /// Adds a number without losing a digit of it.
  template <class Number>
  void add_number(Number number) {
    const auto value = static_cast<double>(number);
    is_single_ = std::is_same_v<Number, float>;
    if constexpr (std::is_integral_v<Number>) {
      if (!texts_.empty() || std::abs(value) >= 0x1p53) return add(std::to_string(number));
    }
    numbers_.push_back(value);
    ++size_;
  }
  void append(const Cells& more);

  Index size() const { return size_; }
  /// Returns the cells if they are kept as numbers, and otherwise nothing.
  std::span<const double> numbers() const { return numbers_; }
  bool is_single() const { return is_single_; }

  /// Calls `visit(row, text)` for each cell, as it was written.
  template <class Visit>
  void for_each_verbatim(const Visit& visit) const {
    for (Index row = 0; row < std::ssize(numbers_); ++row) visit(row, text_of(numbers_[row]));
    Index row = 0;
    for (const char *at = texts_.data(), *end = at + texts_.size(); at < end; ++row) {
      const std::string_view text(at);
      visit(row, text);
      at += text.size() + 1;
    }
  }
  /// Does the same, without each cell's padding.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_verbatim([&](Index row, std::string_view text) { visit(row, trim(text)); });
  }
  /// Returns the first `count` cells, without their padding.
  std::vector<std::string> first(Index count) const;
  /// Returns one cell without its padding. This takes time in proportion to the column's length.
  std::string at(Index row) const;

 private:
  std::string text_of(double number) const;
  void convert_to_texts();

  Index size_ = 0;
  std::string texts_;
  std::vector<double> numbers_;
  bool is_single_ = false;
};

struct CellTable {
  CellTable(std::string path, std::string format)
      : source(std::move(path)), origin{.format = std::move(format)} {}

  std::string source;
  Origin origin;
  /// The names of the columns. It is empty if the table has no header.
  std::vector<std::string> names;
  std::vector<Cells> columns;
  /// A bad row is among these, with empty cells.
  Index rows = 0;
  /// The delimiter of a text table, or 0 for a format that tells numbers from texts.
  char delimiter = 0;
  /// Whether the file probably comes from a spreadsheet, which needs a byte-order mark on UTF-8.
  bool from_spreadsheet = false;
  /// The columns that the file itself declares as categories, and as the label.
  std::vector<std::string> declared_categorical;
  std::string declared_label;
  /// The columns that hold lists, as text. They give no features.
  std::vector<std::string> lists;
  /// The columns of the frame that pandas saved, in order. A partition is among them.
  std::vector<std::string> frame_names;
  /// All rows of a header that has several, each with a cell for every column.
  std::vector<std::vector<std::string>> header_rows;

  Index width() const { return std::ssize(columns); }
  /// Counts a row whose cells have been added to the columns.
  void end_row(Index line);
  /// Adds a row that could not be read, or refuses it.
  void add_bad_row(Index line, const std::string& reason, std::string_view content,
                   BadRowPolicy policy);
  /// Adds the rows of another file. Throws an InputError unless it has the same columns.
  void append(CellTable more);
  /// Returns "FILE:LINE" or "FILE, row N", for a message.
  std::string place(Index row) const { return origin.place(source, row, row); }
  /// Throws an InputError if a table of this size would not fit in memory.
  void require_room(double row_count, Index column_count) const;
};

/// Returns whether a cell is empty or holds a common marker of a missing value, such as NA.
bool is_missing_mark(std::string_view cell);
/// Returns whether a cell holds what people and spreadsheets put in place of a number that they
/// lack, such as "-", "unknown" or "#DIV/0!". Among categories, it is a category.
bool is_placeholder(std::string_view cell);

}  // namespace nestgrad
