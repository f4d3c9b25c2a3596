#pragma once

#include "core/options.h"
#include "core/team.h"

namespace nestgrad {

/// How the ranks work together.
struct ClusterOptions {
  enum class Updates { kMirrored, kBroadcast };

  Updates updates = Updates::kMirrored;
  bool aggregator_samples = true;
  double timeout = Watchdog::kDefaultTimeout;
  bool reproducible = false;
  Index parts = 16;

  void declare(Options& option);

  /// The ranks that sample.
  Index workers_of(const Team& team) const;
  /// Into how many parts a minibatch is cut.
  Index parts_of(const Team& team) const { return reproducible ? parts : workers_of(team); }
  /// This rank's items, of so many that are split among the workers.
  Share share(const Team& team, Index count) const;
};

}  // namespace nestgrad
