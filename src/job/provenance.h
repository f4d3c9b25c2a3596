#pragma once

#include <string>

#include "checkpoint/snapshot.h"
#include "data/data.h"

namespace nestgrad {

/// Returns nestgrad's version number.
const char* version();

/// Returns the record of how a run was made, which is stored in its checkpoints and its result: the
/// settings, the data's fingerprints, the build, the instruction set, and the numbers of threads
/// and ranks.
Snapshot provenance(const Settings& resolved, const Data& data, Index ranks);
/// Returns that record for a run whose data has not been read yet. It has only the settings that
/// the user gave, and no fingerprints.
Snapshot provenance(const Settings& given, Index ranks);
/// Returns false for a checkpoint that holds only such a record, because its run was stopped while
/// the data was loading.
bool has_begun(const Snapshot& checkpoint);

/// Returns the settings that a checkpoint, a result or a provenance record holds.
Settings stored_settings(const Snapshot& stored);

/// Compares a checkpoint with the provenance of the run that resumes it, which is `now`. Throws an
/// InputError if the data differs. Gives a notice for each other difference that changes the
/// rounding.
void compare_provenance(const Snapshot& checkpoint, const std::string& checkpoint_path,
                        const Snapshot& now, bool reproducible, const Notify& notify);

/// Returns whether two checkpoints, results or provenance records have the same method and the same
/// data.
bool is_same_run(const Snapshot& one, const Snapshot& other);

}  // namespace nestgrad
