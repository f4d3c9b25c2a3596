#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/dataset.h"

// NumPy's .npy files, and the .npz archives of them.

namespace nestgrad {

bool is_npy(std::string_view bytes);
/// The first dimension counts the rows.
Dataset parse_npy(std::string_view bytes, const std::string& source);
/// Of numbers or text.
Categories parse_npy_labels(std::string_view bytes, const std::string& source);

/// Nothing if the bytes are no zip archive of arrays. `key` is data.train, data.validation or
/// data.test, and chooses among arrays such as x_train and x_test.
std::optional<Dataset> parse_npz(std::string_view bytes, const std::string& source,
                                 const std::string& key);

}  // namespace nestgrad
