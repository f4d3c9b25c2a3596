#pragma once

#include <string>
#include <vector>

#include "distributed/collective.h"

namespace nestgrad {

/// Where a rank runs.
struct RankPlacement {
  std::string host;
  /// The same for hosts that share a kernel, and so its cores, as containers do.
  std::string machine;
  /// Those that it may use.
  std::vector<int> cores;
  /// Those that its threads may use, which are more if OpenMP has pinned the first.
  std::vector<int> thread_cores = cores;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& host& machine& cores& thread_cores;
  }
};

std::string host_name();
/// Those that this process's threads may use; none if the system does not say.
std::vector<int> thread_cores();
/// The cores that mpirun could have given it, if that started it, or else its own. As for mpirun,
/// a core counts once, however many hardware threads it has.
Index count_launchers_cores();

/// Collective: every rank's seat.
std::vector<RankPlacement> gather_placements(Collective& collective);

/// Ascending numbers, as in "0-3, 8".
std::string ranges_text(const std::vector<int>& numbers);
/// Ascending ranks, as in "ranks 0-3 on node1 and rank 8 on node2". A long list is cut short.
std::string ranks_text(const std::vector<int>& ranks, const std::vector<RankPlacement>& placements);

}  // namespace nestgrad
