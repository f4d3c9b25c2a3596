#pragma once

#include <optional>

#include "api/user_problem.h"
#include "base/files.h"
#include "base/signals.h"
#include "distributed/mpi/world.h"
#include "job/job.h"
#include "nestgrad/api/keys.h"

// What the calls of the C++ library and of the Python package share.

namespace nestgrad {

Settings settings_of(const Keys& keys);

/// Collective: finishes the job of a user's problem.
Result finish_user_problem(Collective& collective, Job& job, const UserProblem& problem);

/// What a run inside another program needs around its job. Making and destroying one are
/// collective.
class Embedding {
 public:
  /// An empty `out` asks for a temporary directory.
  Embedding(const Communicator& communicator, const std::string& out, bool handle_signals);

  Collective& collective() { return world_.collective(); }
  /// With its directory, and nothing that speaks of a command line.
  const Request& request() const { return request_; }

 private:
  std::unique_ptr<StopSignals> signals_;
  World world_;
  std::optional<ScratchDirectory> scratch_;
  Request request_;
};

}  // namespace nestgrad
