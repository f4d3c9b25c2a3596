#pragma once

#include <string>
#include <vector>

#include "distributed/rank_placement.h"
#include "job/configuration.h"

namespace nestgrad {

/// Lowers run.threads in the draft's settings to what the model can use, and every rank has cores
/// for. Its "auto" must have been resolved.
void fit_threads(Configuration& draft, const std::vector<RankPlacement>& placements,
                 const Notify& notify);

/// How a run on one rank could use the cores that it leaves idle. Empty if there are none.
std::string idle_cores_hint(const Settings& resolved, const std::vector<RankPlacement>& placements);

}  // namespace nestgrad
