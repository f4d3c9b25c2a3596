#include "data/table/cells/cell_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interruption.h"
#include "base/memory.h"
#include "data/table/columns.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

void Cells::append(const Cells& more) {
  if (texts_.empty() && more.texts_.empty()) {
    numbers_.insert(numbers_.end(), more.numbers_.begin(), more.numbers_.end());
    is_single_ = more.is_single_ && (is_single_ || size_ == 0);
    size_ += more.size_;
  } else if (numbers_.empty() && more.numbers_.empty()) {
    texts_ += more.texts_;
    size_ += more.size_;
  } else {
    more.for_each_verbatim([&](Index /*row*/, std::string_view text) { add(text); });
  }
}

std::vector<std::string> Cells::first(Index count) const {
  std::vector<std::string> cells;
  for (std::size_t at = 0; std::ssize(cells) < std::min(count, size_);) {
    if (texts_.empty()) {
      cells.push_back(text_of(numbers_[at++]));
      continue;
    }
    const std::string_view text(&texts_[at]);
    cells.emplace_back(trim(text));
    at += text.size() + 1;
  }
  return cells;
}

std::string Cells::at(Index row) const {
  if (texts_.empty()) return text_of(numbers_[row]);
  const char* text = texts_.data();
  for (; row > 0; --row) text += std::strlen(text) + 1;
  return std::string(trim(text));
}

std::string Cells::text_of(double number) const {
  if (std::isnan(number)) return {};
  return is_single_ ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

void Cells::convert_to_texts() {
  for (const double number : numbers_) texts_.append(text_of(number)).push_back('\0');
  numbers_ = {};
}

void CellTable::end_row(Index line) {
  interruption_point();
  origin.lines.push_back(line);
  ++rows;
  if (rows % 256 == 0 && rows * width() > (1 << 20))
    require_room(static_cast<double>(rows), width());
}

void CellTable::add_bad_row(Index line, const std::string& reason, std::string_view content,
                            BadRowPolicy policy) {
  reject_row({source, rows, fmt::format("{}:{}: {}", source, line, reason), std::string(content)},
             policy, origin.bad_rows);
  for (Cells& column : columns) column.add("");
  end_row(line);
}

void CellTable::append(CellTable more) {
  if (origin.parts.empty()) origin.parts.push_back({source});
  const auto refuse = [&](const std::string& difference) {
    throw InputError(
        fmt::format("{} and {} are not parts of one table: {}", source, more.source, difference));
  };
  if (more.rows == 0) return;
  if (names.empty() && !more.names.empty()) refuse("only the second has a header");
  const auto position_in = [](const CellTable& table, const std::string& name) {
    return std::ranges::find_if(table.names, [&](auto& own) { return same_name(own, name); }) -
           table.names.begin();
  };
  const bool by_position = more.names.empty() || more.names == names;
  const auto require_names = [&](const CellTable& table, const CellTable& other) {
    std::vector<std::string> absent = other.names;
    std::erase_if(absent, [&](auto& name) { return position_in(table, name) < table.width(); });
    if (absent.empty()) return;
    throw InputError(fmt::format(
        "{} lacks the {} {}, which {} has; data.ignore leaves a column out", table.source,
        absent.size() > 1 ? "columns" : "column", quote_some(absent), other.source));
  };
  if (!by_position) require_names(more, *this), require_names(*this, more);
  if (more.width() != width())
    refuse(fmt::format("they have {} and {} columns", width(), more.width()));
  require_room(static_cast<double>(rows + more.rows), width());
  for (Index column = 0; column < width(); ++column)
    columns[column].append(more.columns[by_position ? column : position_in(more, names[column])]);
  for (BadRow& bad : more.origin.bad_rows) {
    bad.row += rows;
    origin.bad_rows.push_back(std::move(bad));
  }
  if (!origin.lines.empty() || !more.origin.lines.empty()) {
    origin.lines.resize(rows);
    origin.lines.insert(origin.lines.end(), more.origin.lines.begin(), more.origin.lines.end());
    origin.lines.resize(rows + more.rows);
  }
  origin.parts.push_back({more.source, rows});
  rows += more.rows;
}

void CellTable::require_room(double row_count, Index column_count) const {
  // A cell is held as a text, as a double and as a float, though not all three at once.
  constexpr double kBytesOfACell = 16, kBytesOfARow = 32;
  require_memory(row_count * (kBytesOfARow + kBytesOfACell * static_cast<double>(column_count)),
                 fmt::format("{}, with about {:.3g} rows of {},", source, row_count,
                             count_of(column_count, "column")));
}

bool is_missing_mark(std::string_view cell) {
  return cell.size() <= 4 &&
         is_one_of(lower_case(cell), {"", "?", "na", "n/a", "nan", "null", "none", "#n/a"});
}

bool is_placeholder(std::string_view cell) {
  if (cell.size() > 12) return false;
  const bool is_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return is_error || cell.find_first_not_of("-.#") == std::string_view::npos ||
         is_one_of(lower_case(cell), {"–", "—", "unknown", "missing", "n.a.", "<na>", "nat", "\\n",
                                      "inf", "-inf", "infinity", "-infinity"});
}

}  // namespace nestgrad
