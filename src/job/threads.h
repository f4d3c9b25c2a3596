#pragma once

#include <string>
#include <vector>

#include "distributed/rank_placement.h"
#include "job/configuration.h"

namespace nestgrad {

/// Lowers run.threads to the number that the model can use and that every rank has cores for, and
/// gives a notice if it does. Every rank computes the same number, and the model applies no further
/// limit.
void limit_threads(Configuration& configuration, const Schema& schema,
                   const std::vector<RankPlacement>& placements, const Notify& notify);

/// Returns a hint on how a run on one rank could use the cores that it leaves idle. Returns "" if
/// no core is idle, or if there are several ranks.
std::string idle_cores_hint(const Configuration& configuration, const Schema& schema,
                            const std::vector<RankPlacement>& placements);

}  // namespace nestgrad
