#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "distributed/rank_placement.h"

namespace nestgrad {

/// Works out which ranks are missing when a collective call hangs, for the Watchdog's error
/// message.
///
/// MPI cannot provide this information, so the ranks use the file system. Each rank that has waited
/// for a long time creates a marker file in the run's directory, and the ranks without a marker are
/// the missing ones. No method throws on a file-system error.
class HungRankDetector {
 public:
  /// The constructor is collective.
  HungRankDetector(Collective& collective, const Path& run_directory,
                   std::vector<RankPlacement> placements);

  /// Removes the markers that earlier jobs left in the directory.
  static void clear(const Path& run_directory);

  /// Creates this rank's marker, which shows that it is alive and waiting.
  void mark_waiting() const;
  /// Removes this rank's marker, after its wait has ended.
  void unmark_waiting() const;
  /// Returns the error message for a wait that timed out after `seconds`. To avoid duplicates, only
  /// the lowest rank with a marker reports. Any other rank blocks until that rank calls
  /// `mark_reported`, and then returns nullopt; if that takes too long, it returns a message too.
  std::optional<std::string> diagnose(double seconds) const;
  /// Tells the ranks that are blocked in `diagnose` that the message has been printed.
  void mark_reported() const;

 private:
  Path marker_of(int rank) const { return directory_ / std::to_string(rank); }

  Path directory_;
  int rank_;
  std::vector<RankPlacement> placements_;
};

}  // namespace nestgrad
