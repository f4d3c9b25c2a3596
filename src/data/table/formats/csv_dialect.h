#pragma once

#include <string_view>

#include "data/table/formats/csv_records.h"

namespace nestgrad {

/// Finds the dialect by parsing the first records in each candidate. A `preferred` delimiter other
/// than 0 is taken if it splits the records at all.
CsvDialect detect_dialect(std::string_view text, char preferred);

}  // namespace nestgrad
