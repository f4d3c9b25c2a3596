#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"

// The IDX format, which MNIST uses. A file has two zero bytes, a type code, the number of
// dimensions, the size of each dimension, and then the values. All numbers are big-endian.

namespace nestgrad {

bool is_idx(std::string_view bytes);
/// Parses bytes for which `is_idx` is true. The first dimension counts the rows.
Dataset parse_idx(std::string_view bytes, const std::string& source);

/// Returns the label file that accompanies an image file by MNIST's convention, such as
/// "train-labels-idx1-ubyte" for "train-images-idx3-ubyte". Returns "" if there is no such file.
std::string idx_labels_beside(const std::string& images);

}  // namespace nestgrad
