#pragma once

#include <string>

#include "distributed/collective.h"
#include "job/request.h"

namespace nestgrad {

/// Collective: does all of `nestgrad check`, and `print`s on the aggregator. It loads the data as a
/// run would, and times a few steps of each phase; it writes no file. Throws a CollectiveError, as
/// it does if a derivative of a user's problem is wrong.
void check_job(Collective& collective, const Request& request,
               const std::function<void(const std::string&)>& print);

}  // namespace nestgrad
