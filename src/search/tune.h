#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Collective: does all of `nestgrad tune`, with this many candidates besides the defaults. It
/// never reads the test file. Returns kFinished or kStopped, or throws a CollectiveError.
Status tune_job(Collective& collective, const Request& request, Index candidates);

}  // namespace nestgrad
