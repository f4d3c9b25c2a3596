#pragma once

#include "base/notify.h"
#include "data/arrow/backend.h"
#include "data/table/cells/cell_table.h"

namespace nestgrad {

/// Loads the plug-in. Throws an InputError about the file `source` if this nestgrad has none.
const ArrowBackend& arrow_backend(const std::string& source);

/// Parses a Parquet or a Feather file. An index that pandas saved becomes the first columns, as it
/// does in a CSV file.
CellTable parse_arrow(std::string_view bytes, const std::string& source, const Notify& notify);

}  // namespace nestgrad
