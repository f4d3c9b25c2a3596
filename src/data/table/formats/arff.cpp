#include "data/table/formats/arff.h"

#include <fmt/core.h>

#include <algorithm>

#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Removes a value from the start of `text`, up to but not including any of `ends`. The value may
/// be in single or double quotes, within which a backslash escapes a character.
std::string take_arff_value(std::string_view& text, std::string_view ends) {
  text = trim(text);
  std::string value;
  if (text.starts_with('\'') || text.starts_with('"')) {
    std::size_t at = 1;
    for (; at < text.size() && text[at] != text[0]; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      value += text[at];
    }
    text.remove_prefix(std::min(at + 1, text.size()));
  }
  const std::size_t end = std::min(text.find_first_of(ends), text.size());
  value += trim(text.substr(0, end));
  text.remove_prefix(end);
  return value == "?" || value == "<null>" ? "" : value;
}

/// Cuts a line at a comment, which starts with a percent sign that no quote or value precedes.
std::string_view without_comment(std::string_view line) {
  char open = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool starts_word =
        at == 0 || std::string_view(" \t,{").find(line[at - 1]) != std::string_view::npos;
    if (open != 0) {
      if (line[at] == open) open = 0;
      if (line[at] == '\\') ++at;
    } else if (starts_word && (line[at] == '\'' || line[at] == '"')) {
      open = line[at];
    } else if (starts_word && line[at] == '%') {
      return line.substr(0, at);
    }
  }
  return line;
}

/// Splits a list of values, which commas separate, or else blanks.
std::vector<std::string> arff_values(std::string_view text) {
  const std::string_view ends = text.find(',') != std::string_view::npos ? "," : " \t";
  std::vector<std::string> values{take_arff_value(text, ends)};
  while (!text.empty()) {
    text.remove_prefix(1);
    values.push_back(take_arff_value(text, ends));
  }
  return values;
}

class ArffParser {
 public:
  ArffParser(const std::string& source, const TableRequest& request)
      : table(source, "ARFF"), policy_(request.options.bad_rows) {}

  void read(std::string_view written, Index line) {
    std::string_view text = trim(without_comment(written));
    if (text.empty()) return;
    if (in_data) {
      std::vector<std::string> cells = text[0] == '{' ? sparse_row(text) : arff_values(text);
      if (std::ssize(cells) == table.width() + 1 && cells.back().empty()) cells.pop_back();
      if (std::ssize(cells) != table.width()) {
        return table.add_bad_row(
            line, "this row does not fit the " + count_of(table.width(), "attribute"), written,
            policy_);
      }
      for (Index column = 0; column < table.width(); ++column)
        table.columns[column].add(cells[column]);
      return table.end_row(line);
    }
    const std::string keyword = lower_case(take_arff_value(text, " \t"));
    if (keyword == "@attribute") declare(text, line);
    if (keyword == "@output" || keyword == "@outputs")
      table.declared_label = arff_values(text).back();
    in_data = keyword == "@data";
  }

  CellTable table;
  bool in_data = false;

 private:
  void declare(std::string_view text, Index line) {
    const std::string name = take_arff_value(text, " \t{");
    text = trim(text);
    if (lower_case(text).starts_with("relational")) {
      throw InputError(
          fmt::format("{}:{}: the attribute {} holds a table of its own, which is not read",
                      table.source, line, quote(name)));
    }
    const std::vector<std::string> nominal = text.starts_with('{')
                                                 ? arff_values(text.substr(1, text.rfind('}') - 1))
                                                 : std::vector<std::string>{"0"};
    // Two values make the same feature whether they are numbers or categories.
    if (nominal.size() > 2) table.declared_categorical.push_back(name);
    table.names.push_back(name);
    table.columns.emplace_back();
    omitted_.push_back(nominal[0]);
  }

  /// Expands a row such as {1 2.5, 7 red}. Returns no cells if it is not valid.
  std::vector<std::string> sparse_row(std::string_view text) const {
    if (!text.ends_with('}')) return {};
    std::vector<std::string> cells = omitted_;
    for (text = trim(text.substr(1, text.size() - 2)); !text.empty();) {
      const double index = parse_number(take_arff_value(text, " \t")).value_or(-1);
      if (!(index >= 0 && index < static_cast<double>(cells.size()))) return {};
      cells[static_cast<std::size_t>(index)] = take_arff_value(text, ",");
      text.remove_prefix(text.empty() ? 0 : 1);
    }
    return cells;
  }

  BadRowPolicy policy_;
  /// Each column's value where a sparse row omits it: 0, or the first of its nominal values.
  std::vector<std::string> omitted_;
};

}  // namespace

bool is_arff(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('%')) break;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  const std::string start = lower_case(text.substr(0, 10));
  return start.starts_with("@relation") || start == "@attribute";
}

CellTable parse_arff(std::string_view text, const std::string& source,
                     const TableRequest& request) {
  ArffParser parser(source, request);
  for_each_line(text, [&](std::string_view written, Index line) { parser.read(written, line); });
  if (!parser.in_data || parser.table.width() == 0) {
    throw InputError(source + " is an ARFF file without @attribute or @data lines");
  }
  return std::move(parser.table);
}

}  // namespace nestgrad
