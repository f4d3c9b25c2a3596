#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "distributed/rank_placement.h"

namespace nestgrad {

/// Finds out which ranks are missing when a collective call hangs. MPI cannot tell, so each rank
/// that has waited long leaves a file in the run's directory. No call throws.
class HungRankDetector {
 public:
  /// Collective.
  HungRankDetector(Collective& collective, const Path& run_directory,
                   std::vector<RankPlacement> placements);

  /// Removes what earlier jobs left.
  static void clear(const Path& run_directory);

  void answer() const;
  void withdraw() const;
  /// What to tell the user after waiting for so long. The lowest rank that answered speaks for all;
  /// another waits until it has spoken, and gets nothing.
  std::optional<std::string> verdict(double seconds) const;
  /// Lets the other ranks go.
  void close() const;

 private:
  Path answer_of(int rank) const { return directory_ / std::to_string(rank); }

  Path directory_;
  int rank_;
  std::vector<RankPlacement> placements_;
};

}  // namespace nestgrad
