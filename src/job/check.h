#pragma once

#include <string>

#include "distributed/collective.h"
#include "job/request.h"

namespace nestgrad {

/// Collective. Implements `nestgrad check`, and calls `print` on rank 0. It loads the data as a run
/// would and times a few steps of each phase, but writes no file. Throws a CollectiveError on any
/// failure, which includes a wrong derivative in a user's problem.
void check_job(Collective& collective, const Request& request,
               const std::function<void(const std::string&)>& print);

}  // namespace nestgrad
