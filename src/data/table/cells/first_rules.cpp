#include "data/table/cells/first_rules.h"

#include <algorithm>

#include "data/table/categories.h"
#include "data/table/time_index.h"

namespace nestgrad {

char first_decimal_mark(const CellTable& table) {
  Index earliest = 100;
  char first = 0;
  for (const Cells& column : table.columns) {
    const std::vector<std::string> cells = column.first(earliest);
    char mark = 0;
    for (Index row = 0; row < std::ssize(cells) && mark == 0; ++row) {
      parse_by_first_rules(cells[row], table.delimiter, mark);
      if (mark != 0) earliest = row, first = mark;
    }
  }
  return first;
}

std::optional<WrittenNumber> parse_by_first_rules(std::string_view cell, char delimiter,
                                                  char& mark) {
  if (cell.size() > 1 && cell.ends_with('%')) cell = trim(cell.substr(0, cell.size() - 1));
  if (const std::size_t at = cell.find_first_of(".,");
      mark == 0 && at != std::string_view::npos && parse_number(cell, cell[at])) {
    const bool has_thousands = cell[at] == ',' && delimiter == ',' && cell.size() == at + 4 &&
                               parse_number(cell.substr(0, at)) != 0;
    if (!has_thousands) mark = cell[at];
  }
  const std::optional<double> value = parse_number(cell, mark == 0 ? '.' : mark);
  return value && std::isfinite(*value) ? std::optional(WrittenNumber{*value}) : std::nullopt;
}

std::string folded_by_first_rules(std::string_view text) {
  std::string label = lower_case(canonical_label(text));
  // In UTF-8, a capital of Latin-1 is 0xC3 and a byte that is 32 below the small letter's. 0x97 is
  // the multiplication sign, not a letter.
  for (std::size_t i = 1; i < label.size(); ++i) {
    const auto byte = static_cast<unsigned char>(label[i]);
    if (label[i - 1] == '\xC3' && byte >= 0x80 && byte <= 0x9E && byte != 0x97) label[i] += 32;
  }
  return without_full_stop(std::move(label));
}

bool is_date_by_first_rules(std::string_view text) {
  if (text.size() > 40 || !is_date_text(std::string(text))) return false;
  // `form` is the text with each run of digits replaced by its length: "4-2-2" for 2020-01-31.
  std::string form;
  for (std::size_t i = 0; i < text.size();) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", i), text.size());
    form += end == i ? text[i] : static_cast<char>('0' + std::min<std::size_t>(end - i, 9));
    i = std::max(end, i + 1);
  }
  const auto runs = std::ranges::count_if(form, [](char c) { return c >= '1' && c <= '9'; });
  const bool has_year = form.find('4') != std::string::npos;
  const bool names_month = std::ranges::count_if(form, [](char c) { return c >= 'A'; }) >= 3;
  return runs >= 3 || form.find(":2") != std::string::npos || form == "4-2" || form == "2/4" ||
         (names_month && (has_year || runs == 2));
}

}  // namespace nestgrad
