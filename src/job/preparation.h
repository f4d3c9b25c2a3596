#pragma once

#include <optional>

#include "checkpoint/run_directory.h"
#include "checkpoint/snapshot.h"
#include "data/data.h"
#include "distributed/rank_placement.h"
#include "job/request.h"
#include "report/console.h"

namespace nestgrad {

/// All that a run starts from.
struct Preparation {
  std::vector<RankPlacement> placements;
  /// With a value for every key.
  Settings settings;
  Data data;
  /// Empty for a fresh run.
  Snapshot checkpoint;
  /// On the aggregator alone.
  Snapshot provenance;
};

/// Collective: the work before the first step. It finds the checkpoint, arms the watchdog, loads
/// the data, chooses the defaults and claims the directory. Returns nothing if it was asked to
/// stop.
std::optional<Preparation> prepare(Collective& collective, const Request& request,
                                   RunDirectory& directory, Console& console,
                                   const Stopwatch& invocation);

/// Collective: the same for a new run that has no directory. Fills in `settings` and `data` alone.
Preparation prepare_in_memory(Collective& collective, const Settings& given, const ProblemInfo* own,
                              const Notify& notify);

}  // namespace nestgrad
