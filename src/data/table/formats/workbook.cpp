#include "data/table/formats/workbook.h"

#include <map>

#include "base/memory.h"
#include "base/text.h"
#include "data/table/formats/xml_events.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using Shows = Workbook::Shows;

/// Interprets a number format such as "dd/mm/yyyy" or "0.0%".
Shows shown_by(std::string_view format) {
  for (std::size_t i = 0; i < format.size(); ++i) {
    const char letter = format[i];
    if (letter == '"' || letter == '[') {
      // "[h]" counts elapsed hours, which are a duration.
      if (letter == '[' && is_one_of(format.substr(i + 1, 2), {"h]", "hh", "m]", "mm"})) break;
      i = std::min(format.find(letter == '"' ? '"' : ']', i + 1), format.size());
    } else if (letter == '\\' || letter == '_' || letter == '*') {
      ++i;
    } else if (letter == '%') {
      return Shows::kPercentage;
    } else if (std::string_view("dmyhDMYH").find(letter) != std::string_view::npos) {
      return Shows::kDate;
    }
  }
  return Shows::kNumber;
}

/// Interprets the number of a format that the standard defines.
Shows shown_by(Index id) {
  if (id == 9 || id == 10) return Shows::kPercentage;
  const bool is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return is_date ? Shows::kDate : Shows::kNumber;
}

}  // namespace

Index index_in(std::string_view text) {
  const double number = parse_number(text).value_or(-1);
  return number >= 0 && number < 1e9 ? static_cast<Index>(number) : -1;
}

Workbook::Workbook(const ZipArchive& zip) {
  std::map<std::string, std::string, std::less<>> sheet_parts;
  std::string strings_part, styles_part;
  const auto on_link = [&](std::string_view /*name*/, XmlAttributes link) {
    const std::string target(link["Target"]);
    const std::string part = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    if (!zip.contains(part)) return;
    if (link["Type"].ends_with("/worksheet")) sheet_parts.emplace(link["Id"], part);
    if (link["Type"].ends_with("/sharedStrings")) strings_part = part;
    if (link["Type"].ends_with("/styles")) styles_part = part;
  };
  read_xml(zip, "xl/_rels/workbook.xml.rels", {on_link});
  if (!strings_part.empty()) read_strings(zip, strings_part);
  if (!styles_part.empty()) read_styles(zip, styles_part);

  const auto on_element = [&](std::string_view name, XmlAttributes own) {
    if (name == "workbookPr") starts_in_1904 = is_one_of(own["date1904"], {"1", "true"});
    const auto part = sheet_parts.find(own["id"]);
    if (name != "sheet" || part == sheet_parts.end()) return;
    sheets.push_back(
        {std::string(own["name"]), part->second, !is_one_of(own["state"], {"", "visible"})});
  };
  read_xml(zip, kMainPart, {on_element});
  if (sheets.empty()) throw InputError(zip.source() + " is a workbook without a sheet");
}

void Workbook::read_strings(const ZipArchive& zip, const std::string& part) {
  require_memory(8 * zip.sizes().at(part), zip.place(part));
  // The element rPh holds the pronunciation of Japanese text, which is no part of it.
  bool is_pronunciation = false;
  const auto on_start = [&](std::string_view name, XmlAttributes /*own*/) {
    if (name == "si") strings.emplace_back();
    if (name == "si" || name == "rPh") is_pronunciation = name == "rPh";
  };
  const auto on_end = [&](std::string_view name, std::string_view text) {
    if (name == "t" && !is_pronunciation && !strings.empty()) strings.back() += text;
  };
  read_xml(zip, part, {on_start, on_end});
}

void Workbook::read_styles(const ZipArchive& zip, const std::string& part) {
  std::map<Index, Shows> custom;
  bool in_cell_styles = false;
  const auto on_start = [&](std::string_view name, XmlAttributes own) {
    const Index id = index_in(own["numFmtId"]);
    if (name == "numFmt") custom.emplace(id, shown_by(own["formatCode"]));
    if (name == "cellXfs") in_cell_styles = true;
    if (name == "xf" && in_cell_styles)
      styles.push_back(custom.contains(id) ? custom[id] : shown_by(id));
  };
  const auto on_end = [&](std::string_view name, std::string_view /*text*/) {
    if (name == "cellXfs") in_cell_styles = false;
  };
  read_xml(zip, part, {on_start, on_end});
}

}  // namespace nestgrad
