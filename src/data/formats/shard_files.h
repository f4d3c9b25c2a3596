#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/notify.h"

namespace nestgrad {

/// One of several files that together hold a table.
struct ShardFile {
  std::string path;
  /// The columns that its folders stand for, with their values. Spark and pandas write a partition
  /// as a folder named COLUMN=VALUE, and leave that column out of the files.
  std::vector<std::pair<std::string, std::string>> partition;
  /// The file or folder that the user gave for this file's source, or that a folder of sources
  /// holds.
  std::string source = {};
};

/// Returns the files that match a pattern such as "part-*.csv", or those below a folder of tables.
/// They are sorted by name, with 2 before 10. The result is empty if `path` is a file, or a folder
/// that has images or no tables. Throws an InputError if a pattern matches nothing, or if a folder
/// has tables that do not seem to belong together. With `are_sources`, their formats may differ.
std::vector<ShardFile> find_shard_files(const std::string& path, bool are_sources,
                                        const Notify& notify);

}  // namespace nestgrad
