#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/table/formats/table_request.h"

namespace nestgrad {

/// A record's cells, without their padding.
using Record = std::vector<std::string>;

/// Where a table lies among the first records of a text file or a sheet.
struct TableLayout {
  /// The number of records above the table, such as a title or comments.
  Index preamble = 0;
  /// The number of records after those that name or describe the columns.
  Index header_rows = 0;
  /// The names of the columns, if there is a header, and the header row that gives them.
  Record names = {};
  Index naming_row = 0;
  Index width = 0;
};

/// Infers the layout from a `sample` of the first records, which must not be empty.
TableLayout find_layout(std::vector<Record> sample, const TableRequest& request);

/// Returns whether a cell is neither missing nor a number.
bool is_text_cell(std::string_view cell);

}  // namespace nestgrad
