#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Collective. Implements `nestgrad tune`, which tries `candidates` settings besides the defaults.
/// It never reads the test file. Returns kFinished or kStopped, or throws a CollectiveError.
Status tune_job(Collective& collective, const Request& request, Index candidates);

}  // namespace nestgrad
