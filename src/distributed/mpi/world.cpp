#include "distributed/mpi/world.h"

#include <fmt/core.h>

#include <cstdlib>

#include "distributed/failure.h"
#include "distributed/mpi/launcher.h"
#include "distributed/mpi/library.h"

namespace nestgrad {

World::World(double timeout, Ending ending, const Communicator& communicator) {
  try {
    connect(timeout, ending, communicator);
  } catch (const Error& error) {
    if (ending == Ending::kAtExit) throw;
    print_error(error.what());
    std::_Exit(static_cast<int>(error.status()));
  }
}

void World::connect(double timeout, Ending ending, const Communicator& communicator) {
  using Kind = Communicator::Kind;
  const bool borrows = communicator.kind_ == Kind::kBorrowed;
  if (!borrows && (communicator.kind_ == Kind::kAlone || !started_by_launcher())) {
    collective_ = std::make_unique<SingleRank>();
    return;
  }
  mpi_ = &mpi_library(borrows);
  if (mpi_->has_ended()) throw InputError("MPI has been ended in this process");
  watchdog_->arm(timeout);
  if (!mpi_->has_started()) {
    if (borrows)
      throw InputError(
          "a communicator was lent, but the MPI that nestgrad uses has not been started");
    const Watchdog::Wait wait(*watchdog_);
    mpi_->start();
    ends_mpi_ = ending == Ending::kWithThis || std::atexit([] { mpi_library(false).end(); }) != 0;
  }
  collective_ =
      mpi_->ranks(borrows ? std::optional(communicator.handle_) : std::nullopt, watchdog_);
  // An MPI that does not understand the launcher makes each process a world of its own.
  if (!borrows && collective_->size() == 1 && launched_ranks() > 1) {
    throw InputError(fmt::format(
        "the launcher started {} ranks, but MPI did not connect them; use the mpirun of the MPI "
        "that nestgrad uses, or give srun the --mpi that fits it",
        launched_ranks()));
  }
}

World::~World() {
  collective_.reset();
  const Watchdog::Wait wait(*watchdog_);
  if (ends_mpi_) mpi_->end();
}

void World::abort(Status status) const {
  if (mpi_ != nullptr) mpi_->abort(static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace nestgrad
