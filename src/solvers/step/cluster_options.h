#pragma once

#include "config/options.h"
#include "distributed/collective.h"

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
  Index workers_of(const Collective& collective) const;
  /// Into how many parts a minibatch is cut.
  Index parts_of(const Collective& collective) const {
    return reproducible ? parts : workers_of(collective);
  }
  /// This rank's items, of so many that are split among the workers.
  IndexRange share(const Collective& collective, Index count) const;
};

}  // namespace nestgrad
