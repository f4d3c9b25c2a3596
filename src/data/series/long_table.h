#pragma once

#include <optional>
#include <string>

#include "data/dataset.h"
#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// A long table has a row for each date and asset, and a wide one has a column for each asset.

namespace nestgrad {

/// Returns the column that names each row's asset, or nothing if the table is wide.
std::optional<Index> find_asset_column(const CellTable& table, const DataOptions& options);

/// If a wide table has dates and a single asset, makes it a long one, so that the files of other
/// assets can be appended. The asset is called `name`, unless its column is named after it.
void lengthen_single_asset(CellTable& table, const std::string& name, const DataOptions& options);

/// Returns a long table as a set with a row for each date and a feature for each asset. For a run's
/// first file, `columns` is empty, and is set to those of a wide table with the assets in the order
/// of their names. A later file gets the assets of `columns`. Throws an InputError if an asset has
/// two rows of one date.
Dataset read_long_table(CellTable table, Index asset_column, Columns& columns,
                        const TableRequest& request);

}  // namespace nestgrad
