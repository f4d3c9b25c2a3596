#pragma once

#include <string>
#include <string_view>

#include "data/formats/csv_dialect.h"
#include "data/table/raw_table.h"

namespace nestgrad {

/// Parses the rows of a delimited text table, and stores each cell as a feature, label or group
/// according to `columns`. A feature that equals an entry of `missing`, as text or as a number,
/// becomes NaN. Notes and totals below the table are skipped with a notice. `text` must outlive the
/// result, which uses it to find line numbers.
RawTable parse_csv(std::string_view text, const std::string& source, const CsvDialect& dialect,
                   const Columns& columns, const std::vector<std::string>& missing,
                   const Notify& notify);

}  // namespace nestgrad
