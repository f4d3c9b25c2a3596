#include "data/table/formats/csv.h"

#include <algorithm>

#include <fmt/core.h>

#include "data/table/formats/csv_dialect.h"
#include "data/table/formats/grid.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

CellTable parse_csv(std::string_view text, const std::string& source, const TableRequest& request) {
  const char given = request.options.table.delimiter_character();
  CsvDialect dialect = detect_dialect(text, given);
  if (request.options.has_first_rules()) dialect.quote = '"';
  if (request.may_be_lines && given == 0) {
    const bool has_header =
        std::ranges::count(request.known_names, trim(text.substr(0, text.find('\n')))) > 0;
    // No text has the unit separator, so each line is then one cell.
    if (has_header || dialect.delimiter == ' ')
      dialect = {'\x1F', has_header ? '"' : CsvDialect::kNoQuote};
  }
  const auto name = [](char delimiter) {
    return delimiter == '\t' ? "tabs" : delimiter == ' ' ? "blanks" : quote({&delimiter, 1});
  };
  if (given != 0 && dialect.delimiter != given && request.is_first_file) {
    throw InputError(fmt::format("data.delimiter: the lines of {} are not separated by {}", source,
                                 name(given)));
  }
  CellTable table(source, "a table separated by " + name(dialect.delimiter) +
                              (dialect.quote == '\'' ? ", with single quotes" : ""));
  table.delimiter = dialect.delimiter;
  Grid grid(std::move(table), request);
  for (CsvRecords records(text, dialect); records.next();) {
    grid.add({records.cells(), records.line(), records.written(), records.fault()});
    grid.foresee(records.progress());
  }
  return grid.finish();
}

}  // namespace nestgrad
