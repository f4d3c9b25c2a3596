#pragma once

#include <optional>
#include <string>

#include "data/dataset.h"
#include "data/table/cells/cell_table.h"
#include "data/table/formats/table_request.h"

// Recognizes the format of a file by its content, and passes it to that format's parser.

namespace nestgrad {

/// What a file holds. Exactly one of the first four members is set.
struct FileContent {
  std::optional<CellTable> table = {};
  /// Rows whose `columns` are still the indices that a LIBSVM file gives.
  std::optional<Dataset> libsvm = {};
  /// The bytes of an .npy file, which may turn out to be a table or features.
  std::optional<std::string> npy = {};
  std::optional<Dataset> arrays = {};
  /// Whether the arrays are in a format for pictures, to which data.missing does not apply.
  bool are_pictures = false;
  /// The file of labels that goes with the arrays by their format's convention, if there is one.
  std::string labels_beside = {};
  /// If the rows come from a file or a folder for each group, these are their groups.
  Categories groups = {};
};

/// Returns a file's bytes, as `read_bytes` does. Those of a pipe are kept in `options`, so that it
/// can be read again.
std::string read_or_recall(const std::string& path, const DataOptions& options);

/// Reads a file in any format but HDF5, PNG and JPEG. `key` is that of its DataSource.
FileContent read_file_content(const std::string& path, const std::string& key,
                              const TableRequest& request);

}  // namespace nestgrad
