#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// The flags of `nestgrad compare`.
struct CompareOptions {
  /// The solvers to compare. If it is empty, all solvers that fit the problem are compared.
  std::vector<std::string> solvers;
  Index seeds = 3;
  /// The number of settings that tuning tries for each solver, besides its defaults. With 0, no
  /// solver is tuned.
  Index candidates = 8;
  /// The unit in which all runs get the same budget: "oracle_calls", "samples" or "steps".
  std::string equal = "oracle_calls";
};

/// Collective. Implements `nestgrad compare`. Returns kFinished or kStopped, or throws a
/// CollectiveError.
Status compare_job(Collective& collective, const Request& request, const CompareOptions& options);

}  // namespace nestgrad
