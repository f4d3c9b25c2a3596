#pragma once

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Where one rank's seconds went, in this invocation.
struct RankTime {
  /// Until the first phase.
  double loading = 0;
  /// These two make up the steps of all phases.
  double compute = 0;
  double waiting = 0;
  /// These two are mostly the aggregator's work, for which the others wait.
  double evaluation = 0;
  double checkpoints = 0;
  /// What the system gave it, from the first phase on.
  double processor = 0;
  /// The minibatches' slots that it took.
  Index slots = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& loading& compute& waiting& evaluation& checkpoints& processor& slots;
  }
};

}  // namespace nestgrad
