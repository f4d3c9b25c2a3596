#pragma once

#include <string>

#include "checkpoint/snapshot.h"
#include "data/data.h"

namespace nestgrad {

const char* version();

/// Records what a run was made from and with: its settings, its data's fingerprints, the build, the
/// instruction set and the number of ranks.
Snapshot provenance(const Settings& resolved, const Data& data, Index ranks);
/// Of a run whose data is not read yet, and whose settings are only those that were given.
Snapshot provenance(const Settings& given, Index ranks);
/// False for a checkpoint that holds no more than that.
bool has_begun(const Snapshot& checkpoint);

Settings stored_settings(const Snapshot& stored);

/// Throws an InputError if `now` has other data than the checkpoint. Says so if anything else
/// differs that changes the rounding.
void compare_provenance(const Snapshot& checkpoint, const std::string& checkpoint_path,
                        const Snapshot& now, bool reproducible, const Notify& notify);

/// Whether two checkpoints, results or provenances have one method and one set of data.
bool is_same_run(const Snapshot& one, const Snapshot& other);

}  // namespace nestgrad
