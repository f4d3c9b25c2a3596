#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Does all that a command line asks, on every rank, and prints any error. With a user's problem in
/// `host`, the process goes on afterwards as it was, and `run` does the command of that name.
Status run_command_line(int argc, const char* const* argv, const EmbeddingHooks& hooks,
                        const std::function<Status(Collective&, const Request&)>& run);

}  // namespace nestgrad
