#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Splits delimited text into records, as RFC 4180 does, with any line ends. Cells lose their
/// padding. Records with no content are skipped. A space as the delimiter means any run of blanks.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter, std::string source)
      : text_(text), delimiter_(delimiter), source_(std::move(source)) {}

  /// Well above real use. It keeps a file that is no table from taking many times its size.
  static constexpr std::size_t kMostCells = 4'000'000;

  /// False at the end. Throws an InputError at a quote that is never closed, or too many cells.
  bool next();
  /// Valid until the next call of `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// "FILE:LINE", for the record's first line.
  std::string place() const { return place_of(record_start_); }
  /// Where the record starts in the text.
  std::size_t offset() const { return record_start_; }
  std::string place_of(std::size_t offset) const;

 private:
  bool at_line_end() const {
    return at_ == text_.size() || text_[at_] == '\n' || text_[at_] == '\r';
  }
  void skip_blanks();
  void read_record();
  std::string_view read_plain_cell();
  std::string_view read_quoted_cell();

  std::string_view text_;
  char delimiter_;
  std::string source_;
  std::size_t at_ = 0;
  std::size_t record_start_ = 0;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace nestgrad
