#pragma once

#include <string>
#include <string_view>

#include "data/formats/csv_dialect.h"
#include "data/table/raw_table.h"

namespace nestgrad {

/// Reads the rows of a table into the places that `columns` gives them. Cells equal to one of
/// `missing`, as text or as numbers, become NaN. The text must outlive the table.
RawTable parse_csv(std::string_view text, const std::string& source, const CsvDialect& dialect,
                   const Columns& columns, const std::vector<std::string>& missing,
                   const Notify& notify);

}  // namespace nestgrad
