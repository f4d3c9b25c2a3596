#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "data/table/columns.h"

namespace nestgrad {

/// The cells of one feature column that hold text rather than numbers.
struct TextCells {
  /// Each row's text, spelled as by `folded_label`. A cell that is a number or is missing has the
  /// code kUnknown. There are no codes at all if the column has no text.
  Categories categories;
  /// The first text cell as it was written, and its record's offset in the file, for error
  /// messages.
  std::string first;
  std::size_t first_offset = 0;
};

/// A table as it was parsed, before its categorical columns are one-hot encoded.
struct RawTable {
  /// Holds one value for each row and feature column, which is NaN if the cell is missing or is
  /// text.
  Dataset data;
  /// The text cells of each feature column.
  std::vector<TextCells> texts;
  /// Converts an offset in the file to "FILE:LINE".
  std::function<std::string(std::size_t)> place;
};

/// Splits a numeric matrix into features, labels and groups, according to the roles in `columns`.
RawTable table_of(const Dataset& matrix, const Columns& columns);

/// Converts a table to its final features. `read_as` gives the roles with which the table was
/// parsed, and `columns` the final roles and levels. Categorical columns are one-hot encoded, with
/// all zeros for a value that is not a level, unless they are `coded`. Columns that only `columns`
/// ignores are dropped. Throws an InputError if a numeric column contains text.
Dataset encode(RawTable table, const Columns& read_as, const Columns& columns,
               const Notify& notify);

/// Returns all cells of a feature column as categories, whether they hold text or numbers. A
/// missing cell gets the name "".
Categories levels_in(const RawTable& table, Index feature);

}  // namespace nestgrad
