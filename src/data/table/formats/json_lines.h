#pragma once

#include <string>
#include <string_view>

#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// JSON records: an object on each line (JSONL), or one array of objects. Each key is a column, and
// a key of a nested object is named like "address.city". A list stays JSON text.

namespace nestgrad {

bool is_json(std::string_view text);
CellTable parse_json(std::string_view text, const std::string& source, const TableRequest& request);

}  // namespace nestgrad
