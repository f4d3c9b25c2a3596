#pragma once

#include <string>
#include <vector>

#include "distributed/rank_placement.h"
#include "loop/rank_time.h"

// How well the ranks used their cores. The vectors have an entry for each rank.

namespace nestgrad {

/// Of ranks that have too few cores between them.
std::vector<std::string> placement_warnings(const std::vector<RankPlacement>& placements);
/// The same, and of stragglers, of ranks with no work, and of those that lost their one core.
std::vector<std::string> balance_warnings(const std::vector<RankPlacement>& placements,
                                          const std::vector<RankTime>& times);

/// A row for each rank or, of many, for rank 0 and those of least, median and most compute.
std::string time_table(const std::vector<RankPlacement>& placements,
                       const std::vector<RankTime>& times);

}  // namespace nestgrad
