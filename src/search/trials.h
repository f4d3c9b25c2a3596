#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/files.h"
#include "base/metrics.h"
#include "config/settings.h"
#include "data/data.h"
#include "distributed/collective.h"
#include "loop/history.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

struct ProblemDescription;

/// A run without a directory of its own.
struct Trial {
  /// With a value for every key.
  Settings settings;
  /// It takes this share of each phase's steps.
  double share = 1;
  /// See Configuration.
  const ProblemDescription* own = nullptr;
  /// Whether to keep its curve, its baselines' metrics, and those of its conclusion.
  bool in_full = false;
  /// Where it is kept while it is unfinished.
  Path checkpoint = {};
};

struct TrialResult {
  Status status = Status::kFinished;
  /// Why it did not finish.
  std::string message = {};
  Index steps = 0;
  /// A baseline's are named BASELINE/METRIC.
  Metrics metrics = {};
  /// As metrics.csv, with a column oracle_calls. The costs are those of the solver's steps alone.
  History curve = {};
};

/// Collective: runs the trials side by side, each on a group of ranks, and tells every rank of each
/// result soon after it is known. Returns false if a signal, or the end of the `seconds_left`
/// on any rank, cut them short.
bool run_trials(Collective& collective, const Data& data, std::span<const Trial> trials,
                const std::function<void(Index trial, const TrialResult&)>& on_result,
                const std::function<double()>& seconds_left);

}  // namespace nestgrad
