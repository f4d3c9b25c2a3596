#pragma once

#include "data/formats/zip_archive.h"
#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// Excel's .xlsx workbooks, which are zip archives of XML files (ECMA-376, SpreadsheetML).

namespace nestgrad {

bool is_xlsx(const ZipArchive& zip);

/// Parses the sheet that data.sheet names, or else the largest visible one. A formula gives the
/// value that was saved with it, and a number that is shown as a date gives that date.
CellTable parse_xlsx(const ZipArchive& zip, const TableRequest& request);

}  // namespace nestgrad
