#pragma once

#include "nestgrad/core/index.h"

namespace nestgrad {

/// How one rank spent its time since the program started, in seconds.
struct RankTime {
  /// The time before the first phase began.
  double loading = 0;
  /// The time in the steps of all phases, split into computing and waiting for other ranks.
  double compute = 0;
  double waiting = 0;
  /// These two are mostly the aggregator's work, during which the other ranks wait.
  double evaluation = 0;
  double checkpoints = 0;
  /// The CPU time that the process used from the first phase on.
  double processor = 0;
  /// The number of minibatch slots that this rank processed.
  Index slots = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& loading& compute& waiting& evaluation& checkpoints& processor& slots;
  }
};

}  // namespace nestgrad
