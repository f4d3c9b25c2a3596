#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "data/table/columns.h"

namespace nestgrad {

/// The cells of one feature column that are not numbers.
struct TextCells {
  /// The names are in `folded_label`'s spelling. The codes are empty if no cell is text, and
  /// otherwise kUnknown for a cell that is a number or missing.
  Categories categories;
  /// The first such cell as it was written, and where its record starts in the text.
  std::string first;
  std::size_t first_offset = 0;
};

/// A table before categories become numbers.
struct RawTable {
  /// It has a number for each feature column: NaN where the cell is missing or text.
  Dataset data;
  std::vector<TextCells> texts;
  /// "FILE:LINE" for an offset.
  std::function<std::string(std::size_t)> place;
};

/// A matrix of numbers, with its columns in their roles.
RawTable table_of(const Dataset& matrix, const Columns& columns);

/// The features of a table. A column with levels becomes an indicator of each, and one that is
/// ignored by now is dropped. `read_as` are the columns with which the table was read. Throws an
/// InputError at text in a column of numbers.
Dataset encode(RawTable table, const Columns& read_as, const Columns& columns,
               const Notify& notify);

/// The level of each cell of a feature column. That of a missing cell is the empty name.
Categories levels_in(const RawTable& table, Index feature);

}  // namespace nestgrad
