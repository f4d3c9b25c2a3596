#include "data/table/formats/csv_dialect.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/table/cells/written_number.h"

namespace nestgrad {
namespace {

/// How well a dialect explains the first records of a text.
struct DialectFit {
  DialectFit(std::string_view text, CsvDialect candidate) : dialect(candidate) {
    constexpr std::size_t kRecords = 64;
    constexpr Index kMostCells = 1 << 20, kCellsOfARecord = 100;
    std::vector<Index> widths;
    std::vector<bool> has_stray_quote;
    Index cells = 0, seen = 0, numbers = 0;
    for (CsvRecords records(text, dialect);
         widths.size() < kRecords && (cells < kMostCells || widths.size() < 3) && records.next();) {
      widths.push_back(std::ssize(records.cells()));
      has_stray_quote.push_back(widths.back() <= kCellsOfARecord && records.has_stray_quote());
      cells += widths.back();
      quoted_cells += records.quoted_cells();
      if (widths.size() == 1) quoted_in_first = quoted_cells;
      for (Index i = 0; i < std::min(widths.back(), kCellsOfARecord); ++i, ++seen) {
        numbers += parse_written_number(trim(records.cells()[i])) ? 1 : 0;
      }
    }
    share_of_numbers = static_cast<double>(numbers) / static_cast<double>(std::max<Index>(seen, 1));
    std::map<Index, Index> counts;
    for (const Index own : widths) ++counts[own];
    Index most = 0;
    for (const auto& [own, count] : counts) {
      if (count >= most) width = own, most = count;
    }
    // A title may have the table's width by chance, so the count starts where the table does.
    const auto run = std::search_n(widths.begin(), widths.end(), 3, width);
    for (std::size_t i = run == widths.end() ? 0 : run - widths.begin(); i < widths.size(); ++i) {
      regular_records += widths[i] != width ? 0 : has_stray_quote[i] ? 1 : 2;
    }
  }

  bool splits() const { return width >= 2; }

  CsvDialect dialect;
  /// The commonest number of cells in a record.
  Index width = 0;
  /// Each record of that width counts two, or one if it has a quote out of place.
  Index regular_records = 0;
  Index quoted_cells = 0;
  Index quoted_in_first = 0;
  double share_of_numbers = 0;
};

/// Returns whether tabs alone make a table of the text, while some cell starts with a quote that
/// does not enclose it. Files of labelled text are written so.
bool has_unquoted_tabs(std::string_view text) {
  if (text.find("\t\"") == std::string_view::npos && text.find("\n\"") == std::string_view::npos)
    return false;
  const auto is_enclosed = [](std::string_view cell) {
    if (cell.size() < 2 || !cell.ends_with('"')) return false;
    cell = cell.substr(1, cell.size() - 2);
    for (std::size_t at = 0; (at = cell.find('"', at)) != std::string_view::npos; at += 2) {
      if (cell.substr(at, 2) != "\"\"") return false;
    }
    return true;
  };
  std::set<Index> widths;
  bool has_loose_quote = false;
  Index width = 0;
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\t\n", first), text.size());
    const std::string_view cell = trim(text.substr(first, end - first));
    has_loose_quote = has_loose_quote || (cell.starts_with('"') && !is_enclosed(cell));
    ++width;
    if (end == text.size() || text[end] == '\n') {
      if (width > 1 || !cell.empty()) widths.insert(width);
      width = 0;
    }
    first = end + 1;
  }
  return has_loose_quote && widths.size() == 1 && *widths.begin() > 1;
}

DialectFit fit_with_quotes(std::string_view text, char delimiter) {
  if (delimiter == '\t' && has_unquoted_tabs(text))
    return {text, {delimiter, CsvDialect::kNoQuote}};
  const DialectFit doubled(text, {delimiter, '"'});
  if (doubled.quoted_cells > 0) return doubled;
  const DialectFit single(text, {delimiter, '\''});
  // Where single quotes are not needed, and not the file's habit, they are a part of their cell.
  const bool is_better = single.quoted_in_first >= 2
                             ? single.regular_records >= doubled.regular_records
                             : single.regular_records > doubled.regular_records;
  return is_better && single.quoted_cells > 0 ? single : doubled;
}

}  // namespace

CsvDialect detect_dialect(std::string_view text, char preferred) {
  if (preferred != 0) {
    if (const DialectFit fit = fit_with_quotes(text, preferred); fit.splits()) return fit.dialect;
  }
  // Of candidates that fit equally well, the earlier one wins. The semicolon comes before the
  // comma, which may be a decimal mark.
  std::optional<DialectFit> best;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const DialectFit fit = fit_with_quotes(text, delimiter);
    if (!fit.splits()) continue;
    // Cells often hold blanks, and hardly ever a tab. Under a title, a stray comma may split one
    // more record than the true delimiter does, but it leaves fewer numbers.
    const auto wins = [&] {
      if (delimiter == ' ')
        return fit.regular_records >= 2 * best->regular_records && fit.quoted_cells > 0;
      if (fit.regular_records != best->regular_records)
        return fit.regular_records > best->regular_records;
      return best->dialect.delimiter != '\t' && fit.share_of_numbers > best->share_of_numbers;
    };
    if (!best || wins()) best = fit;
  }
  return best ? best->dialect : CsvDialect();
}

}  // namespace nestgrad
