#pragma once

#include "distributed/collective.h"
#include "job/request.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Executes a command line on every rank, prints any error, and returns the exit status. The
/// callback `run` implements the command `run`. If `hooks` has a user's problem, the program can
/// continue afterwards: its signal handlers are restored, and MPI is finalized only at exit.
Status run_command_line(int argc, const char* const* argv, const EmbeddingHooks& hooks,
                        const std::function<Status(Collective&, const Request&)>& run);

}  // namespace nestgrad
