#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "distributed/rank_placement.h"
#include "loop/rank_time.h"
#include "nestgrad/core/error.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

struct Baseline {
  std::string name;
  Metrics metrics;
};

/// Where a run stands. Times and counts cover all its invocations.
struct Outcome {
  /// Empty while it is running.
  std::optional<Status> status;
  /// Why it did not finish.
  std::string message;
  std::string problem;
  std::string solver;
  int ranks = 1;
  Index steps = 0;
  /// For a person: the last phase that began, and its steps.
  std::string position;
  double seconds = 0;
  double steps_per_second = 0;
  double peak_steps_per_second = 0;
  /// Of the main phase and its preparation.
  WorkCounts counts;
  Metrics metrics;
  std::vector<Baseline> baselines;
  /// What a reader must know to judge the figures.
  std::vector<std::string> notes;
  /// Of each rank. The times are known once the steps have ended in good order.
  std::vector<RankPlacement> placements;
  std::vector<RankTime> times;
};

}  // namespace nestgrad
