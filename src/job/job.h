#pragma once

#include "core/team.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Collective: does all of `nestgrad run`. Only the aggregator reads, writes or prints. Returns
/// kFinished or kStopped; a failure that all ranks know of is a TeamError.
Status run_job(Team& team, const Request& request);

}  // namespace nestgrad
