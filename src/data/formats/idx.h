#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"

// IDX, the format of MNIST: two zero bytes, a type, the number of dimensions, their sizes and the
// values, all big-endian.

namespace nestgrad {

bool is_idx(std::string_view bytes);
/// The first dimension counts the rows.
Dataset parse_idx(std::string_view bytes, const std::string& source);

/// By MNIST's convention, "train-labels-idx1-ubyte" for "train-images-idx3-ubyte"; else empty.
std::string idx_labels_beside(const std::string& images);

}  // namespace nestgrad
