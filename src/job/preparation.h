#pragma once

#include "core/snapshot.h"
#include "data/data.h"
#include "job/request.h"
#include "storage/run_directory.h"

namespace nestgrad {

/// All that a run starts from.
struct Preparation {
  /// With a value for every key.
  Settings settings;
  Data data;
  /// Empty for a fresh run.
  Snapshot checkpoint;
  Snapshot provenance;
};

/// The aggregator's work before the first step: it finds the checkpoint, reads the data, chooses
/// the defaults and claims the directory. Input that it refuses leaves the directory as it was.
Preparation prepare(const Request& request, RunDirectory& directory, int ranks,
                    const Notify& notify);

/// Collective: gives every rank the aggregator's settings, data and checkpoint.
void share_preparation(Team& team, Preparation& preparation);

}  // namespace nestgrad
