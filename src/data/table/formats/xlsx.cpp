#include "data/table/formats/xlsx.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/memory.h"
#include "data/table/formats/grid.h"
#include "data/table/formats/xml_events.h"
#include "data/table/written_date.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

constexpr const char* kWorkbookPart = "xl/workbook.xml";

/// Returns a whole number from 0 to a billion, or -1.
Index index_in(std::string_view text) {
  const double number = parse_number(text).value_or(-1);
  return number >= 0 && number < 1e9 ? static_cast<Index>(number) : -1;
}

/// Returns whether a number format such as "dd/mm/yyyy" shows a date or a time of day.
bool shows_date(std::string_view format) {
  for (std::size_t i = 0; i < format.size(); ++i) {
    const char letter = static_cast<char>(format[i] | 32);
    if (format[i] == '"' || format[i] == '[') {
      // "[h]" counts elapsed hours, which are a duration.
      if (format[i] == '[' && is_one_of(format.substr(i + 1, 2), {"h]", "hh", "m]", "mm"}))
        return false;
      i = std::min(format.find(format[i] == '"' ? '"' : ']', i + 1), format.size());
    } else if (format[i] == '\\' || format[i] == '_' || format[i] == '*') {
      ++i;
    } else if (is_letter(letter) &&
               std::string_view("dmyh").find(letter) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

/// What a workbook says outside its sheets.
struct Workbook {
  struct Sheet {
    std::string name;
    std::string part;
    bool is_hidden;
  };

  explicit Workbook(const ZipArchive& zip) {
    std::map<std::string, std::string, std::less<>> parts;
    read_xml(zip, "xl/_rels/workbook.xml.rels", {[&](std::string_view, XmlAttributes link) {
               const std::string target(link["Target"]);
               const std::string part = target.starts_with('/') ? target.substr(1) : "xl/" + target;
               if (!zip.contains(part)) return;
               if (link["Type"].ends_with("/worksheet")) parts.emplace(link["Id"], part);
               if (link["Type"].ends_with("/sharedStrings")) read_strings(zip, part);
               if (link["Type"].ends_with("/styles")) read_styles(zip, part);
             }});
    read_xml(zip, kWorkbookPart, {[&](std::string_view name, XmlAttributes own) {
               if (name == "workbookPr") starts_in_1904 = is_one_of(own["date1904"], {"1", "true"});
               const auto part = parts.find(own["id"]);
               if (name != "sheet" || part == parts.end()) return;
               sheets.push_back({std::string(own["name"]), part->second,
                                 !is_one_of(own["state"], {"", "visible"})});
             }});
    if (sheets.empty()) throw InputError(zip.source() + " is a workbook without a sheet");
  }

  void read_strings(const ZipArchive& zip, const std::string& part) {
    strings.clear();
    require_memory(8 * zip.sizes().at(part), zip.place(part));
    // The element rPh holds the pronunciation of Japanese text, which is no part of it.
    bool is_pronunciation = false;
    read_xml(zip, part,
             {[&](std::string_view name, XmlAttributes) {
                if (name == "si") strings.emplace_back();
                if (name == "si" || name == "rPh") is_pronunciation = name == "rPh";
              },
              [&](std::string_view name, std::string_view text) {
                if (name == "t" && !is_pronunciation && !strings.empty()) strings.back() += text;
              }});
  }

  void read_styles(const ZipArchive& zip, const std::string& part) {
    is_date_style.clear();
    std::map<Index, bool> custom;
    bool in_cell_styles = false;
    read_xml(zip, part,
             {[&](std::string_view name, XmlAttributes own) {
                const Index id = index_in(own["numFmtId"]);
                if (name == "numFmt") custom.emplace(id, shows_date(own["formatCode"]));
                if (name == "cellXfs") in_cell_styles = true;
                if (name != "xf" || !in_cell_styles) return;
                // The standard gives these numbers to its own formats of dates.
                const bool is_standard =
                    (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
                is_date_style.push_back(custom.contains(id) ? custom[id] : is_standard);
              },
              [&](std::string_view name, std::string_view) {
                if (name == "cellXfs") in_cell_styles = false;
              }});
  }

  std::vector<Sheet> sheets;
  /// The texts to which cells refer by number.
  std::vector<std::string> strings;
  std::vector<bool> is_date_style;
  bool starts_in_1904 = false;
};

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

/// Passes the rows of a sheet to a Grid.
class SheetReader {
 public:
  SheetReader(const Workbook& book, const std::string& source, Grid& grid)
      : book_(book), source_(source), grid_(grid) {}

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
    const std::vector<std::string_view> cells(cells_.begin(), cells_.end());
    grid_.add({cells, line_});
  }

  /// The first line with a formula whose value was not saved, or 0.
  Index line_without_value = 0;

 private:
  static constexpr Index kMostColumns = 16384;

  /// Converts a reference such as "AB12" to the number of its column.
  static Index column_of(std::string_view reference) {
    Index column = 0;
    for (const char letter : reference.substr(0, 4)) {
      if (is_letter(letter)) column = 26 * column + (letter | 32) - 'a' + 1;
    }
    return column - 1;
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
    if (trim(text).empty()) return;
    // Many cells may refer to one long text, and a growing column needs room to be copied.
    bytes_ += static_cast<double>(text.size());
    if (4 * bytes_ > most_bytes_) require_memory(4 * bytes_, source_ + ", even in part,");
    cells_.resize(std::max<Index>(std::ssize(cells_), column_ + 1));
    cells_[column_] = std::move(text);
  }

  std::string shown_value() const {
    constexpr double kDaysTo1904 = 1462, kLastSerial = 2958466;
    if (type_ == "b") return value_ == "0" ? "false" : "true";
    const double number = type_.empty() || type_ == "n" ? parse_number(value_).value_or(NAN) : NAN;
    const bool is_date = style_ >= 0 && style_ < std::ssize(book_.is_date_style) &&
                         book_.is_date_style[style_] && number >= 0 && number < kLastSerial;
    if (is_date && number < 1)
      return iso_date(std::floor(number * kSecondsInADay + 0.5))
          .substr(10)
          .append(number == 0 ? "00:00" : "");
    if (is_date)
      return iso_date(seconds_of_serial(number + (book_.starts_in_1904 ? kDaysTo1904 : 0)));
    // Excel saves 17 digits, so that 0.1 becomes 0.10000000000000001.
    return std::abs(number) < 1e15 ? fmt::format("{}", number) : value_;
  }

  const Workbook& book_;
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

bool is_xlsx(const ZipArchive& zip) { return zip.contains(kWorkbookPart); }

CellTable parse_xlsx(const ZipArchive& zip, const TableRequest& request) {
  const Workbook book(zip);
  const Workbook::Sheet& sheet = choose_sheet(book, zip, request);
  CellTable table(zip.source(), "the sheet " + quote(sheet.name) + " of a workbook");
  table.from_spreadsheet = true;
  Grid grid(std::move(table), request);
  SheetReader reader(book, zip.source(), grid);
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
