#pragma once

#include <string>
#include <string_view>

#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

namespace nestgrad {

/// Parses delimited text in UTF-8.
CellTable parse_csv(std::string_view text, const std::string& source, const TableRequest& request);

}  // namespace nestgrad
