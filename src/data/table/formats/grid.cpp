#include "data/table/formats/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/thread_pool.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

bool are_blank(std::span<const std::string_view> cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell).empty(); });
}

/// Cuts off the last columns of a sheet, if an empty one parts them from the table and they are
/// nearly empty themselves. All records must have the same width.
void cut_side_notes(std::vector<Record>& sample) {
  std::size_t width = sample[0].size();
  for (std::size_t column = width - 1; column > 0; --column) {
    const Index filled =
        std::ranges::count_if(sample, [&](auto& row) { return !row[column].empty(); });
    if (4 * filled > std::ssize(sample)) break;
    if (filled == 0) width = column;
  }
  for (Record& record : sample) record.resize(width);
}

}  // namespace

Grid::HeldRow::HeldRow(const Row& row)
    : cells(row.cells.begin(), row.cells.end()),
      line(row.line),
      written(row.written),
      fault(row.fault) {}

void Grid::add(const Row& row) {
  constexpr Index kSampleRows = 64, kSampleCells = 1 << 21;
  if (has_layout_) {
    Row within = row;
    within.cells = row.cells.subspan(std::min(margin_, std::ssize(row.cells)));
    if (!within.cells.empty() || !row.fault.empty()) add_below_header(within);
    return;
  }
  held_.emplace_back(row);
  held_cells_ += std::ssize(row.cells);
  if (std::ssize(held_) == kSampleRows || (held_cells_ > kSampleCells && held_.size() >= 3))
    lay_out();
}

bool Grid::is_plain(const Row& row) const {
  return row.fault.empty() && has_width(row.cells) && !is_note(row.cells) &&
         !repeats_header(row.cells);
}

void Grid::add(std::span<const PlainRows> parts) {
  parallel_for(table_.width(), [&](Index column) {
    for (const PlainRows& part : parts) table_.columns[column].append(part.columns[column]);
  });
  for (const PlainRows& part : parts) {
    for (const Index line : part.lines) table_.end_row(line);
  }
}

void Grid::foresee(double share) const {
  constexpr Index kEnoughRows = 1 << 16;
  if (table_.rows >= kEnoughRows) table_.require_room(table_.rows / share, table_.width());
}

void Grid::lay_out() {
  if (held_.empty()) throw InputError(table_.source + " is empty");
  if (!held_[0].fault.empty()) {
    throw InputError(fmt::format("{}:{}: {}", table_.source, held_[0].line, held_[0].fault));
  }
  std::size_t widest = 0;
  margin_ = is_sheet() ? std::ssize(held_[0].cells) : 0;
  for (const HeldRow& row : held_) {
    const auto filled = std::ranges::find_if(row.cells, [](auto& cell) { return !cell.empty(); });
    margin_ = std::min<Index>(margin_, filled - row.cells.begin());
    widest = std::max(widest, row.cells.size());
  }
  std::vector<Record> sample;
  std::vector<Index> positions;
  for (HeldRow& row : held_) {
    if (!row.fault.empty()) continue;
    if (is_sheet()) row.cells.resize(widest);
    row.cells.erase(row.cells.begin(), row.cells.begin() + margin_);
    positions.push_back(&row - held_.data());
    Record& trimmed = sample.emplace_back();
    for (const std::string& cell : row.cells) trimmed.emplace_back(trim(cell));
    first_cells_.push_back(trimmed[0]);
  }
  if (is_sheet()) cut_side_notes(sample);
  TableLayout layout = find_layout(std::move(sample), request_);
  // A merged cell above the fields of an asset leaves the last names empty.
  const bool may_be_merged = request_.options.needs.time_series && layout.header_rows > 1;
  while (is_sheet() && !may_be_merged && layout.names.size() > 1 && layout.names.back().empty()) {
    layout.names.pop_back();
    --layout.width;
  }
  mention_layout(layout, held_[positions[layout.preamble + layout.naming_row]].line);
  const Index above = layout.preamble + layout.header_rows;
  first_cells_.erase(first_cells_.begin(), first_cells_.begin() + above);
  starts_with_text_ =
      2 * std::ranges::count_if(first_cells_, is_text_cell) > std::ssize(first_cells_);
  for (Index row = layout.preamble; layout.header_rows > 1 && row < above; ++row) {
    Record& header = table_.header_rows.emplace_back();
    for (const std::string& cell : held_[positions[row]].cells) header.emplace_back(trim(cell));
    header.resize(layout.width);
  }
  table_.names = std::move(layout.names);
  table_.columns.resize(layout.width);
  has_layout_ = true;
  release(above == 0 ? 0 : positions[above - 1] + 1, &Grid::add_below_header);
}

void Grid::mention_layout(const TableLayout& layout, Index naming_line) const {
  if (layout.preamble > 0) {
    request_.notify(fmt::format("{}: skipped {} above the table", table_.source,
                                count_of(layout.preamble, "line")));
  }
  if (layout.header_rows > 1 && !request_.options.needs.time_series) {
    request_.notify(fmt::format("{} has {} header rows; the names of the columns are from line {}",
                                table_.source, layout.header_rows, naming_line));
  }
}

void Grid::release(Index first, Take take) {
  const std::vector<HeldRow> rows = std::exchange(held_, {});
  for (const HeldRow& row : std::span(rows).subspan(first)) {
    const std::vector<std::string_view> cells(row.cells.begin(), row.cells.end());
    (this->*take)({cells, row.line, row.written, row.fault});
  }
}

void Grid::add_below_header(const Row& row) {
  constexpr std::size_t kMostNotes = 50;
  // Kenneth French's files have further tables of the same assets, each below a title.
  has_ended_ = has_ended_ ||
               (request_.options.needs.time_series && !held_.empty() && repeats_header(row.cells));
  if (has_ended_) return;
  const bool may_be_note = table_.rows > 0 && row.fault.empty() && is_note(row.cells);
  if (!held_.empty() && (!may_be_note || held_.size() == kMostNotes)) release(0, &Grid::store);
  if (may_be_note) {
    held_.emplace_back(row);
  } else {
    store(row);
  }
}

void Grid::store(const Row& row) {
  const Index width = table_.width(), count = std::ssize(row.cells);
  const BadRowPolicy policy = request_.options.bad_rows;
  if (!row.fault.empty())
    return table_.add_bad_row(row.line, std::string(row.fault), row.written, policy);
  if (!is_sheet() && !has_width(row.cells)) {
    return table_.add_bad_row(row.line,
                              fmt::format("this row has {}, but the table has {}",
                                          count_of(count, "cell"), count_of(width, "column")),
                              row.written, policy);
  }
  if (repeats_header(row.cells)) {
    ++repeated_headers_;
    return;
  }
  if (count > width && line_with_side_note_ == 0 && !has_width(row.cells))
    line_with_side_note_ = row.line;
  for (Index column = 0; column < width; ++column) {
    table_.columns[column].add(column < count ? row.cells[column] : "");
  }
  table_.end_row(row.line);
}

/// Files that were joined end to end repeat their header.
bool Grid::repeats_header(std::span<const std::string_view> cells) const {
  return std::ssize(cells) >= table_.width() && !table_.names.empty() &&
         std::ranges::equal(cells.first(table_.width()), table_.names, {}, trim) &&
         std::ranges::any_of(table_.names, is_text_cell);
}

/// Returns whether a record has the table's width, apart from any empty cells after that.
bool Grid::has_width(std::span<const std::string_view> cells) const {
  return std::ssize(cells) >= table_.width() && are_blank(cells.subspan(table_.width()));
}

/// A note starts with text, and is one of these:
/// - a single cell;
/// - a summary row, such as "Total" or "Mean";
/// - a sentence that contains delimiters. It has the wrong number of cells, and either is
///   punctuated like a remark or stands below a first column of numbers.
bool Grid::is_note(std::span<const std::string_view> cells) const {
  const std::string_view first = trim(cells[0]);
  if (table_.width() == 1 || !is_text_cell(first)) return false;
  if (are_blank(cells.subspan(1))) return true;
  const std::string word = lower_case(first.substr(0, 15));
  if (is_one_of(word, {"total", "totals", "grand total", "sum", "average", "mean"})) {
    // The word may instead be a category, if it recurs or if the first column holds text.
    return std::ranges::count(first_cells_, first) < 2 &&
           (!starts_with_text_ || word.find("total") != std::string::npos);
  }
  if (is_sheet() || has_width(cells)) return false;
  return !starts_with_text_ || word[0] == '#' || word[0] == '*' || first.ends_with(':') ||
         first.find(": ") != std::string_view::npos;
}

CellTable Grid::finish() {
  if (!has_layout_) lay_out();
  const std::string& source = table_.source;
  if (has_ended_) {
    request_.notify(fmt::format("{}:{}: read only the first table, and skipped those from {} on",
                                source, held_.back().line, quote(trim(held_.back().cells[0]))));
  } else if (!held_.empty()) {
    request_.notify(fmt::format("{}:{}: skipped {} below the table, from {} on", source,
                                held_[0].line, count_of(std::ssize(held_), "line"),
                                quote(trim(held_[0].cells[0]))));
  }
  if (repeated_headers_ > 0) {
    request_.notify(fmt::format("{}: skipped {} of the header", source,
                                count_of(repeated_headers_, "repetition")));
  }
  if (line_with_side_note_ > 0) {
    request_.notify(fmt::format("{}:{}: passed over cells to the right of the table, from here on",
                                source, line_with_side_note_));
  }
  return std::move(table_);
}

}  // namespace nestgrad
