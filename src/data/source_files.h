#pragma once

#include <string>
#include <vector>

#include "data/data_options.h"
#include "data/formats/shard_files.h"

// Finds the files of a set that comes in several, and the source that each stands for.

namespace nestgrad {

/// Whether the problem needs groups, and no column gives them.
bool files_are_groups(const DataOptions& options);

/// Returns the files of a list of paths, of a pattern, or below a folder of tables. A folder of
/// images in a list or a pattern is one part. The result is empty for a single file or a single
/// folder of images. Throws an InputError if a file is given twice.
std::vector<ShardFile> find_parts(const DataSource& source, const DataOptions& options,
                                  const Notify& notify);

/// Returns each of a list's paths as a part, without looking into it.
std::vector<ShardFile> listed_sources(const DataSource& source);

/// Returns the name of each part's source. Unless the user gives it, that is the name of the file
/// without its extension, or of the folder, with as much more of its path as tells it from others.
std::vector<std::string> names_of_sources(const DataSource& source,
                                          const std::vector<ShardFile>& parts);

/// Returns the sources of `rows` rows as their groups. `starts` has those of the parts that have
/// rows.
Categories groups_of_parts(const DataSource& source, const std::vector<ShardFile>& parts,
                           const std::vector<Origin::Part>& starts, Index rows);

/// Throws an InputError if all rows of a source were left out.
void refuse_emptied_groups(const Dataset& data);

}  // namespace nestgrad
