#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Iterates over the records of delimited text. Quoting follows RFC 4180, and lines may end in LF,
/// CR LF or CR. Cells are trimmed, and records whose cells are all empty are skipped. A space as
/// the delimiter stands for any run of spaces and tabs. The text must outlive this object.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter, std::string source)
      : text_(text), delimiter_(delimiter), source_(std::move(source)) {}

  /// The limit on cells in a record, which is far above real use. Without it, a file that is not a
  /// table could take many times its size in memory.
  static constexpr std::size_t kMostCells = 4'000'000;

  /// Moves to the next record, and returns false at the end of the text. Throws an InputError if a
  /// quote is never closed, or if the record has too many cells.
  bool next();
  /// Returns the current record's cells, which stay valid until the next call of `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Returns "FILE:LINE" for the line on which the current record starts.
  std::string place() const { return place_of(record_start_); }
  /// Returns the offset in the text at which the current record starts.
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
  /// Owns the text of quoted cells. A deque does not move its elements, so `cells_` can refer to
  /// them.
  std::deque<std::string> unquoted_;
};

}  // namespace nestgrad
