#pragma once

#include <string>

#include "data/dataset.h"

namespace nestgrad {

/// Parses one label for each row of `data` from an IDX, NumPy or STL-10 file, or from a text file
/// with a label on each line and an optional header.
Categories parse_label_file(std::string_view bytes, const std::string& path, const Dataset& data);

}  // namespace nestgrad
