#pragma once

#include <optional>

#include "checkpoint/run_directory.h"
#include "job/configuration.h"
#include "job/request.h"

// The rules for what a run may do with its directory: when it resumes, and what it must not
// overwrite. Rank 0 alone calls these functions.

namespace nestgrad {

/// What a run starts from, as far as that is known before the data is read.
struct ResumeState {
  bool directory_existed = false;
  /// The settings that the user gave.
  Settings given = {};
  /// The checkpoint to go on from, if there is one.
  std::optional<FoundCheckpoint> found = {};
  /// The checkpoint's value for every key.
  Settings stored = {};
  /// The stored settings overlaid with the given ones, which is what the run uses.
  Settings settings = {};
};

/// Reads the user's settings, and finds the checkpoint that the request asks for. If it throws an
/// InputError, the directory is left as it was.
ResumeState find_resume_state(const Request& request, RunDirectory& directory,
                              const Notify& notify);

/// Throws an InputError if the configuration cannot go on from the checkpoint, because it is
/// another method or a shorter run.
void refuse_changed_run(const ResumeState& resume, const Configuration& configuration);

/// Returns the `given` settings without the options of a solver that the command line has replaced.
/// Throws an InputError if the configuration does not know one of the remaining keys.
Settings known_settings(Settings given, const Request& request, const Configuration& configuration,
                        const Notify& notify);

/// Locks the directory for a run of this provenance. Throws an InputError if the run would
/// overwrite another run's checkpoint or result.
void claim_directory(const Request& request, const ResumeState& resume, const Snapshot& provenance,
                     RunDirectory& directory, const Notify& notify);

/// Writes a checkpoint that holds only the settings, for a run that was stopped before its data was
/// read. Returns false, and writes nothing, if the directory holds a run already.
bool save_settings_checkpoint(const ResumeState& resume, int ranks, RunDirectory& directory);

}  // namespace nestgrad
