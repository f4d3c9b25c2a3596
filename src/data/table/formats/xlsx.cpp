#include "data/table/formats/xlsx.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/memory.h"
#include "data/table/cells/written_date.h"
#include "data/table/formats/grid.h"
#include "data/table/formats/workbook.h"
#include "data/table/formats/xml_events.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

const Workbook::Sheet& choose_sheet(const Workbook& book, const ZipArchive& zip,
                                    const TableRequest& request) {
  const std::string& wanted = request.options.table.sheet;
  std::vector<std::string> names;
  for (const Workbook::Sheet& sheet : book.sheets) {
    if (!wanted.empty() && same_name(sheet.name, wanted)) return sheet;
    names.push_back(sheet.name);
  }
  if (const Index number = index_in(wanted); number >= 0 && number < std::ssize(names)) {
    return book.sheets[number];
  }
  if (!wanted.empty() && (request.is_first_file || names.size() > 1)) {
    throw InputError(fmt::format("data.sheet: {} has no sheet {}, but {}", zip.source(),
                                 quote(wanted), quote_some(names)));
  }
  const Workbook::Sheet& largest = *std::ranges::max_element(book.sheets, {}, [&](auto& sheet) {
    return std::pair(!sheet.is_hidden, zip.sizes().at(sheet.part));
  });
  if (names.size() > 1) {
    request.notify(fmt::format("{}: read the sheet {}, the largest of {}; data.sheet names another",
                               zip.source(), quote(largest.name), quote_some(names)));
  }
  return largest;
}

/// These convert a reference such as "AB12" to the number of its column, and of its line.
Index column_of(std::string_view reference) {
  Index column = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (!is_letter(letter)) break;
    column = 26 * column + (letter | 32) - 'a' + 1;
  }
  return column - 1;
}

Index line_of(std::string_view reference) {
  return index_in(reference.substr(std::ranges::find_if(reference, is_digit) - reference.begin()));
}

/// The last line of each cell that is merged downwards, by its first line and its column.
using Merges = std::map<std::pair<Index, Index>, Index>;

/// A sheet lists its merged cells after its rows, so they take a pass of their own.
Merges merges_in(const ZipArchive& zip, const std::string& part) {
  constexpr std::string_view kElement = "mergeCell";
  std::string recent;
  bool has_merges = false;
  zip.unpack(part, [&](std::string_view piece) {
    recent.erase(0, recent.size() - std::min(recent.size(), kElement.size())).append(piece);
    has_merges = has_merges || recent.find(kElement) != std::string::npos;
  });
  Merges merges;
  const auto on_element = [&](std::string_view name, XmlAttributes own) {
    if (name != kElement) return;
    const std::string_view range = own["ref"], first = range.substr(0, range.find(':'));
    const Index last_line = line_of(range.substr(range.find(':') + 1));
    if (last_line > line_of(first) && column_of(first) >= 0)
      merges[{line_of(first), column_of(first)}] = last_line;
  };
  if (has_merges) read_xml(zip, part, {on_element});
  return merges;
}

/// Passes the rows of a sheet to a Grid.
class SheetReader {
 public:
  SheetReader(const Workbook& book, Merges merges, const std::string& source, Grid& grid)
      : book_(book), merges_(std::move(merges)), source_(source), grid_(grid) {}

  void start(std::string_view name, XmlAttributes own) {
    if (name == "row") {
      line_ = std::max(index_in(own["r"]), line_ + 1);
      cells_.clear();
      column_ = -1;
    } else if (name == "c") {
      column_ = own["r"].empty() ? column_ + 1 : column_of(own["r"]);
      type_ = own["t"];
      style_ = index_in(own["s"]);
      value_.clear();
      has_formula_ = is_pronunciation_ = false;
    } else if (name == "rPh") {
      is_pronunciation_ = true;
    }
  }

  void end(std::string_view name, std::string_view text) {
    if (name == "v" || (name == "t" && !is_pronunciation_)) value_ += text;
    if (name == "f") has_formula_ = true;
    if (name == "c") end_cell();
    if (name != "row" || cells_.empty()) return;
    fill_merged_cells();
    const std::vector<std::string_view> cells(cells_.begin(), cells_.end());
    grid_.add({cells, line_});
  }

  /// The first line with a formula whose value was not saved, or 0.
  Index line_without_value = 0;

 private:
  static constexpr Index kMostColumns = 16384;

  /// Gives the text of a cell that is merged downwards to each of its rows.
  void fill_merged_cells() {
    for (auto merge = merges_.lower_bound({line_, 0});
         merge != merges_.end() && merge->first.first == line_; ++merge) {
      const Index column = merge->first.second;
      if (column < std::ssize(cells_)) open_merges_[column] = {merge->second, cells_[column]};
    }
    std::erase_if(open_merges_, [&](const auto& open) { return open.second.first < line_; });
    for (const auto& [column, open] : open_merges_) set_cell(column, open.second);
  }

  void set_cell(Index column, std::string text) {
    // Many cells may refer to one long text, and a growing column needs room to be copied.
    bytes_ += static_cast<double>(text.size());
    if (4 * bytes_ > most_bytes_) require_memory(4 * bytes_, source_ + ", even in part,");
    cells_.resize(std::max<Index>(std::ssize(cells_), column + 1));
    cells_[column] = std::move(text);
  }

  void end_cell() {
    if (has_formula_ && value_.empty() && type_ != "str" && line_without_value == 0)
      line_without_value = line_;
    if (value_.empty()) return;
    const Index string = type_ == "s" ? index_in(value_) : 0;
    if (column_ < 0 || column_ >= kMostColumns || string < 0 ||
        (type_ == "s" && string >= std::ssize(book_.strings))) {
      throw InputError(fmt::format("{} is damaged: row {} has an impossible cell", source_, line_));
    }
    std::string text = type_ == "s" ? book_.strings[string] : shown_value();
    if (!trim(text).empty()) set_cell(column_, std::move(text));
  }

  std::string shown_value() const {
    constexpr double kDaysTo1904 = 1462, kLastSerial = 2958466;
    if (type_ == "b") return value_ == "0" ? "false" : "true";
    const double number = type_.empty() || type_ == "n" ? parse_number(value_).value_or(NAN) : NAN;
    const Workbook::Shows shows = style_ >= 0 && style_ < std::ssize(book_.styles)
                                      ? book_.styles[style_]
                                      : Workbook::Shows::kNumber;
    if (shows == Workbook::Shows::kPercentage && std::isfinite(number))
      return fmt::format("{:.15g}%", 100 * number);
    if (shows == Workbook::Shows::kDate && number >= 0 && number < kLastSerial) {
      const double seconds = seconds_of_serial(number + (book_.starts_in_1904 ? kDaysTo1904 : 0));
      if (number >= 1) return iso_date(seconds);
      const auto time = std::lround(number * kSecondsInADay);
      return fmt::format("{:02}:{:02}:{:02}", time / 3600 % 24, time / 60 % 60, time % 60);
    }
    // Excel saves 17 digits, so that 0.1 becomes 0.10000000000000001.
    return std::abs(number) < 1e15 ? fmt::format("{}", number) : value_;
  }

  const Workbook& book_;
  Merges merges_;
  /// The last line and the text of each column's current merged cell.
  std::map<Index, std::pair<Index, std::string>> open_merges_;
  const std::string& source_;
  Grid& grid_;
  Index line_ = 0;
  std::vector<std::string> cells_;
  double bytes_ = 0;
  double most_bytes_ = memory_limit();
  /// These describe the current cell.
  Index column_ = -1;
  std::string type_;
  Index style_ = -1;
  std::string value_;
  bool has_formula_ = false;
  bool is_pronunciation_ = false;
};

}  // namespace

bool is_xlsx(const ZipArchive& zip) { return zip.contains(Workbook::kMainPart); }

CellTable parse_xlsx(const ZipArchive& zip, const TableRequest& request) {
  const Workbook book(zip);
  const Workbook::Sheet& sheet = choose_sheet(book, zip, request);
  CellTable table(zip.source(), "the sheet " + quote(sheet.name) + " of a workbook");
  table.from_spreadsheet = true;
  Grid grid(std::move(table), request);
  SheetReader reader(book, merges_in(zip, sheet.part), zip.source(), grid);
  read_xml(zip, sheet.part,
           {[&](std::string_view name, XmlAttributes own) { reader.start(name, own); },
            [&](std::string_view name, std::string_view text) { reader.end(name, text); }});
  if (reader.line_without_value > 0) {
    request.notify(
        fmt::format("{}:{}: a formula has no saved value, and counts as missing; a spreadsheet "
                    "program saves one",
                    zip.source(), reader.line_without_value));
  }
  return grid.finish();
}

}  // namespace nestgrad
