#include "data/formats/csv_records.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

bool CsvRecords::next() {
  while (at_ < text_.size()) {
    read_record();
    if (std::any_of(cells_.begin(), cells_.end(), [](auto cell) { return !cell.empty(); })) {
      return true;
    }
  }
  return false;
}

std::string CsvRecords::place_of(std::size_t offset) const {
  Index line = 1;
  for (std::size_t i = 0; i < offset; ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) ++line;
  }
  return fmt::format("{}:{}", source_, line);
}

void CsvRecords::skip_blanks() {
  while (at_ < text_.size() && (text_[at_] == ' ' || (text_[at_] == '\t' && delimiter_ != '\t'))) {
    ++at_;
  }
}

void CsvRecords::read_record() {
  record_start_ = at_;
  cells_.clear();
  unquoted_.clear();
  while (true) {
    skip_blanks();
    if (delimiter_ == ' ' && at_line_end()) break;
    cells_.push_back(!at_line_end() && text_[at_] == '"' ? read_quoted_cell() : read_plain_cell());
    if (at_line_end()) break;
    if (cells_.size() == kMostCells) {
      throw InputError(
          fmt::format("{}: this row has more than {}", place(), count_of(kMostCells, "cell")));
    }
    ++at_;
  }
  // After the CR of a CR LF, the LF is read as an empty record, which `next` skips.
  if (at_ < text_.size()) ++at_;
}

std::string_view CsvRecords::read_plain_cell() {
  const std::size_t start = at_;
  const char also = delimiter_ == ' ' ? '\t' : delimiter_;
  const auto ends_cell = [own = delimiter_, also](char c) {
    return c == own || c == also || c == '\n' || c == '\r';
  };
  at_ = std::find_if(text_.begin() + at_, text_.end(), ends_cell) - text_.begin();
  return trim(text_.substr(start, at_ - start));
}

std::string_view CsvRecords::read_quoted_cell() {
  std::string& cell = unquoted_.emplace_back();
  while (true) {
    const std::size_t closing = text_.find('"', at_ + 1);
    if (closing == std::string_view::npos) throw InputError(place() + ": a quote is never closed");
    cell += text_.substr(at_ + 1, closing - at_ - 1);
    at_ = closing + 1;
    if (at_ == text_.size() || text_[at_] != '"') break;
    cell += '"';
  }
  cell += read_plain_cell();
  return trim(cell);
}

}  // namespace nestgrad
