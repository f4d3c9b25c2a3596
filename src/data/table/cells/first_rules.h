#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/table/cells/cell_table.h"
#include "data/table/cells/written_number.h"

// How `data.rules = 1` reads cells. Runs of format 1 depend on every detail, so none may change.

namespace nestgrad {

/// Returns the decimal mark of the table's first number that has one, or 0.
char first_decimal_mark(const CellTable& table);

/// Parses a plain number, with any percent sign. If `mark` is 0, the first cell that has a decimal
/// mark sets it.
std::optional<WrittenNumber> parse_by_first_rules(std::string_view cell, char delimiter,
                                                  char& mark);

/// Does what `folded_label` does, but lowers only the letters of Latin-1.
std::string folded_by_first_rules(std::string_view text);

/// Returns whether the text is a date or a time, such as 2020-01-31, 31/1/20, 2020-01, 3 Jan 2020
/// or 12:30. A range such as 10-19 is not.
bool is_date_by_first_rules(std::string_view text);

}  // namespace nestgrad
