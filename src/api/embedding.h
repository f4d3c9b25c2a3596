#pragma once

#include <optional>

#include "api/user_problem.h"
#include "base/files.h"
#include "base/signals.h"
#include "distributed/mpi/world.h"
#include "job/job.h"
#include "nestgrad/api/keys.h"

// The code that the C++ library and the Python package share in order to start a run.

namespace nestgrad {

/// Converts the public API's keys to settings. A string is parsed as the value of `--set` is.
Settings settings_of(const Keys& keys);

/// Collective. Runs the job to its end, and returns the result on every rank. The result has x and
/// y only if the run finished.
Result finish_user_problem(Collective& collective, Job& job, const UserProblem& problem);

/// The resources that a run inside another program needs: signal handlers, the ranks and a
/// directory. Its constructor and its destructor are collective.
class Embedding {
 public:
  /// If `out` is empty, the run gets a temporary directory, which is removed with this object.
  Embedding(const Communicator& communicator, const std::string& out, bool handle_signals);

  Collective& collective() { return world_.collective(); }
  /// Returns a request to build on. It has the run's directory, and its messages mention no command
  /// line.
  const Request& request() const { return request_; }

 private:
  std::unique_ptr<StopSignals> signals_;
  World world_;
  std::optional<ScratchDirectory> scratch_;
  Request request_;
};

}  // namespace nestgrad
