#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/data.h"

namespace nestgrad {

/// The training table with other labels, and with every other cell as it was.
struct RelabelledTable {
  /// The table as CSV. The delimiter of a text table is kept, except that blanks become commas.
  std::string csv;
  /// If the table came as Parquet or Feather, it is here in that format too, with its types.
  std::string typed = {};
  /// That format's extension, such as ".parquet".
  std::string extension = {};
};

/// Reads the training table again, and gives its rows the label codes `labels`. Rows without a
/// label stay as they are, and bad rows are left out. Returns nullopt if the training rows are not
/// from a table with a label column, or if that table has changed.
std::optional<RelabelledTable> relabelled_table(const Data& data, std::span<const Index> labels);

}  // namespace nestgrad
