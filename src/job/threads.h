#pragma once

#include <string>
#include <vector>

#include "distributed/rank_placement.h"
#include "job/configuration.h"

namespace nestgrad {

/// Lowers run.threads to what the model can use and every rank has cores for, and says so. Every
/// rank arrives at the same number. The model then takes that number as it is.
void limit_threads(Configuration& configuration, const Schema& schema,
                   const std::vector<RankPlacement>& placements, const Notify& notify);

/// Says how a run on one rank could use the cores that it leaves idle. Returns an empty text if
/// there are none.
std::string idle_cores_hint(const Configuration& configuration, const Schema& schema,
                            const std::vector<RankPlacement>& placements);

}  // namespace nestgrad
