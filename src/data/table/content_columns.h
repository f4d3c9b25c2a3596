// Recognizes the columns of a table that hold a row's content: free text, or the path of an image.
#pragma once

#include <span>
#include <string>

#include "data/table/cells/cell_table.h"

namespace nestgrad {

/// Returns up to 500 cells that are not empty, from all over the column.
std::vector<std::string> sample_of(const Cells& cells);

/// Returns whether the cells have at least this many words in the mean, not counting numbers, and
/// are too varied to be categories.
bool is_free_text(std::span<const std::string> cells, double fewest_words);
/// Returns whether nearly all the cells end as the names of image files do.
bool are_image_paths(std::span<const std::string> cells);

/// The last column is the label by default. If it holds content, this returns the number of the one
/// other column, or of the one that is named like a label. Otherwise it returns "".
std::string label_beside_content(const CellTable& table);

}  // namespace nestgrad
