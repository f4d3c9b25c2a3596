#include "data/table/formats/csv_records.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace nestgrad {

bool CsvRecords::next() {
  while (at_ < text_.size()) {
    read_record();
    if (!fault_.empty()) return true;
    if (std::ranges::any_of(cells_, [](auto cell) { return !trim(cell).empty(); })) return true;
  }
  return false;
}

bool CsvRecords::has_stray_quote() const {
  return has_text_after_quote_ || std::ranges::any_of(cells_, [&](std::string_view cell) {
           const bool is_plain = std::ranges::none_of(
               unquoted_, [&](const std::string& own) { return own.data() == cell.data(); });
           return cell.find('"') != std::string_view::npos && is_plain;
         });
}

std::size_t CsvRecords::after_blanks(std::size_t at) const {
  while (at < text_.size() &&
         (text_[at] == ' ' || (text_[at] == '\t' && dialect_.delimiter != '\t'))) {
    ++at;
  }
  return at;
}

std::size_t CsvRecords::end_of_cell(std::size_t at) const {
  const char own = dialect_.delimiter, also = own == ' ' ? '\t' : own;
  return std::find_if(text_.begin() + at, text_.end(),
                      [=](char c) { return c == own || c == also || c == '\n' || c == '\r'; }) -
         text_.begin();
}

void CsvRecords::read_record() {
  start_ = at_;
  line_ = next_line_++;
  cells_.clear();
  unquoted_.clear();
  fault_.clear();
  has_text_after_quote_ = false;
  for (; fault_.empty(); ++at_) {
    const std::size_t first = after_blanks(at_);
    if (dialect_.delimiter == ' ') at_ = first;
    if (dialect_.delimiter == ' ' && is_line_end(at_)) break;
    if (is_line_end(first) || text_[first] != dialect_.quote || !read_quoted_cell(first)) {
      const std::size_t start = std::exchange(at_, end_of_cell(at_));
      cells_.push_back(text_.substr(start, at_ - start));
    }
    if (is_line_end(at_)) break;
    if (cells_.size() == kMostCells)
      fault_ = "this row has more than " + count_of(kMostCells, "cell");
  }
  if (!fault_.empty()) {
    for (at_ = start_; !is_line_end(at_);) ++at_;
    next_line_ = line_ + 1;
    cells_.clear();
  }
  end_ = at_;
  at_ = std::min(text_.size(), at_ + (text_.substr(at_).starts_with("\r\n") ? 2 : 1));
}

bool CsvRecords::read_quoted_cell(std::size_t opening) {
  const char quote = dialect_.quote;
  std::string cell;
  Index line_ends = 0;
  std::size_t at = opening + 1;
  const auto ends_cell = [&](std::size_t after) {
    return end_of_cell(after) == after || end_of_cell(after) == after_blanks(after);
  };
  for (; at < text_.size(); ++at) {
    if (text_[at] == quote) {
      const bool is_doubled = at + 1 < text_.size() && text_[at + 1] == quote;
      if (!is_doubled && (quote == '"' || ends_cell(at + 1))) break;
      at += is_doubled ? 1 : 0;
    } else if (is_line_end(at)) {
      if (quote != '"') return false;
      line_ends += text_.substr(at).starts_with("\r\n") ? 0 : 1;
    }
    cell += text_[at];
  }
  // If text follows a quote on a later line, that quote more likely opens a cell of its own.
  if (at == text_.size() || (line_ends > 0 && !ends_cell(at + 1))) {
    if (quote == '"') fault_ = "a quote is never closed";
    return false;
  }
  at_ = end_of_cell(at + 1);
  const std::string_view rest = trim(text_.substr(at + 1, at_ - at - 1));
  has_text_after_quote_ = has_text_after_quote_ || !rest.empty();
  next_line_ += line_ends;
  cells_.emplace_back(unquoted_.emplace_back(std::move(cell.append(rest))));
  return true;
}

}  // namespace nestgrad
