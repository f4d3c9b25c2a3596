#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// A download gives several fields of each quote, such as Open, Close and Volume, of which one is
// the asset's value.

namespace nestgrad {

/// The kinds of field, from the one that is least wanted on.
enum class QuoteField { kUnknown, kOther, kValue, kPrice, kClose, kReturn, kAdjustedClose };

/// Returns a name in lower case and with only its letters and digits, as "adjclose".
std::string plain_name(std::string_view name);
QuoteField field_named(std::string_view name);
/// Returns what the name of a field says of its cells.
std::optional<AssetValues> values_of_field(std::string_view name);

/// Returns the position among the different `names` of the field that data.value names, or else of
/// the best one. Returns -1 if data.value is not given, and no name is that of a price or a return.
Index choose_field(const std::vector<std::string>& names, const std::string& source,
                   const TableRequest& request);

/// If the columns of a wide table are the fields of one or more assets, keeps the dates and one
/// field. A column that named both its field and its asset, as in yfinance's header of several
/// rows or in "AAPL.Close", is then named by its asset alone.
void keep_one_field(CellTable& table, const TableRequest& request);

}  // namespace nestgrad
