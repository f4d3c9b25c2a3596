#pragma once

#include <string>
#include <vector>

#include "distributed/rank_placement.h"
#include "loop/rank_time.h"

// Reports on load balance: how well the ranks used their cores. The vectors of placements and times
// have one entry for each rank.

namespace nestgrad {

/// Returns warnings about ranks that have to share cores.
std::vector<std::string> placement_warnings(const std::vector<RankPlacement>& placements);
/// Returns the placement warnings, and also warns of stragglers, of ranks that had no work, and of
/// ranks whose only core was taken by another program.
std::vector<std::string> balance_warnings(const std::vector<RankPlacement>& placements,
                                          const std::vector<RankTime>& times);

/// Returns a text table of where each rank's time went. With more than eight ranks, it shows only
/// rank 0 and the ranks with the least, the median and the most compute time.
std::string time_table(const std::vector<RankPlacement>& placements,
                       const std::vector<RankTime>& times);

}  // namespace nestgrad
