#pragma once

#include <string>
#include <string_view>

#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// Weka's format ARFF, which OpenML uses too, and KEEL's variant of it. Lines such as "@attribute
// age numeric" declare the columns, and the rows follow "@data".

namespace nestgrad {

bool is_arff(std::string_view text);
CellTable parse_arff(std::string_view text, const std::string& source, const TableRequest& request);

}  // namespace nestgrad
