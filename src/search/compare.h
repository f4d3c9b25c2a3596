#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

struct CompareOptions {
  /// If empty, all that fit the problem.
  std::vector<std::string> solvers;
  Index seeds = 3;
  /// For each solver, besides its defaults; 0 for no tuning.
  Index candidates = 8;
  /// What every run gets as much of: "oracle_calls", "samples" or "steps".
  std::string equal = "oracle_calls";
};

/// Collective: does all of `nestgrad compare`. Returns kFinished or kStopped, or throws a
/// CollectiveError.
Status compare_job(Collective& collective, const Request& request, const CompareOptions& options);

}  // namespace nestgrad
