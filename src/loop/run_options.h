#pragma once

#include "solvers/step/step_context.h"

namespace nestgrad {

struct RunOptions {
  Index steps = 1000;
  bool early_stop = false;
  Index epoch_steps = 1;
  Index seed = 0;
  double time_limit = 0;
  Index threads = 1;
  bool baselines = true;
  bool progress = true;
  Index metrics_every = 100;
  Index checkpoint_steps = 0;
  double checkpoint_seconds = 30;
  ClusterOptions cluster;

  void declare(Options& option);
  /// The random numbers for one purpose.
  RandomKey key(std::string_view purpose) const;
};

/// Whether a key only says how a run is carried out, and changes its results by rounding at most.
bool is_execution_key(std::string_view key);

/// Whether a key may change when a run is resumed: an execution key, or one that sets how far the
/// run goes.
bool may_change_on_resume(std::string_view key);

}  // namespace nestgrad
