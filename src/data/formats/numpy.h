#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/dataset.h"

// NumPy's formats: .npy files, which hold one array, and .npz files, which are zip archives of
// them.

namespace nestgrad {

bool is_npy(std::string_view bytes);
/// Parses an array of features. Its first dimension counts the rows.
Dataset parse_npy(std::string_view bytes, const std::string& source);
/// Parses an array with one label for each row. The labels may be numbers or text.
Categories parse_npy_labels(std::string_view bytes, const std::string& source);

/// Parses the features, and any labels and groups, of an .npz file. Returns nullopt if the bytes
/// are not a zip archive of arrays. `key` is "data.train", "data.validation" or "data.test", and
/// chooses among arrays such as x_train and x_test.
std::optional<Dataset> parse_npz(std::string_view bytes, const std::string& source,
                                 const std::string& key);

}  // namespace nestgrad
