#pragma once

#include <optional>

#include "checkpoint/run_directory.h"
#include "data/table/columns.h"
#include "job/request.h"

// What a run may do with its directory. All of it is the aggregator's work.

namespace nestgrad {

/// What is known before the data is read.
struct ResumeState {
  bool directory_existed = false;
  /// The user's settings.
  Settings given = {};
  /// The checkpoint to go on from, with all its settings.
  std::optional<FoundCheckpoint> found = {};
  Settings stored = {};
  /// The two together, checked.
  Settings settings = {};
};

/// Those of a new run, with every key checked.
Settings checked_settings(const Request& request, const Notify& notify);

/// Finds the checkpoint and checks every key. Input that it refuses leaves the directory as it was.
ResumeState find_resume_state(const Request& request, RunDirectory& directory,
                              const Notify& notify);

/// Locks the directory for a run of this provenance, unless that would overwrite another's.
void claim_directory(const Request& request, const ResumeState& resume, const Snapshot& provenance,
                     RunDirectory& directory, const Notify& notify);

/// For a run that is stopped before its data is read: writes a checkpoint of the settings alone.
/// Returns false if the directory has better to offer.
bool save_settings_alone(const ResumeState& resume, int ranks, RunDirectory& directory);

}  // namespace nestgrad
