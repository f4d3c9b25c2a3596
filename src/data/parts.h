#pragma once

#include <vector>

#include "data/file_content.h"
#include "data/formats/shard_files.h"

namespace nestgrad {

/// Reads the `parts` of a source and joins their rows. They must all be tables, all LIBSVM files,
/// or all arrays. If the files are the groups, the result has those too.
FileContent read_parts(const DataSource& source, const std::vector<ShardFile>& parts,
                       const TableRequest& request);

}  // namespace nestgrad
