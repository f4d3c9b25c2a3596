#pragma once

#include <string>
#include <string_view>

#include "data/dataset.h"
#include "data/formats/zip_archive.h"
#include "data/table/cells/cell_table.h"

// NumPy's formats: .npy files, which hold one array, and .npz files, which are zip archives of
// them.

namespace nestgrad {

bool is_npy(std::string_view bytes);
/// Parses an array of features. Its first dimension counts the rows.
Dataset parse_npy(std::string_view bytes, const std::string& source);
/// Returns the shape of an array, without parsing its values.
std::vector<Index> npy_shape(std::string_view bytes, const std::string& source);
/// Parses an array of one or two dimensions as a table without a header.
CellTable parse_npy_table(std::string_view bytes, const std::string& source);
/// Parses an array with one label for each row. The labels may be numbers or text, and NaN stands
/// for a row without one.
Categories parse_npy_labels(std::string_view bytes, const std::string& source);

bool is_npz(const ZipArchive& zip);
/// Parses the features, and any labels and groups, of an .npz file. `key` is "data.train",
/// "data.validation" or "data.test", and chooses among arrays such as x_train and x_test.
Dataset parse_npz(const ZipArchive& zip, const std::string& key);

}  // namespace nestgrad
