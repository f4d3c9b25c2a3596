#pragma once

#include <string>
#include <vector>

#include "base/notify.h"
#include "data/data_options.h"

namespace nestgrad {

/// What the parser of a table's file is told besides its bytes.
struct TableRequest {
  const DataOptions& options;
  Notify notify;
  /// The names of the training file's columns, if it has been read. They help to find the header.
  std::vector<std::string> known_names = {};
  /// The keys that describe a file, such as data.delimiter, must fit a run's first file. A later
  /// file may be of another kind, so there they count only if they fit.
  bool is_first_file = true;
  /// Whether a column of text is all that these rows need, so that a file may have only that.
  bool may_be_lines = false;
};

}  // namespace nestgrad
