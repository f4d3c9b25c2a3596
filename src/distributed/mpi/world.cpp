#include "distributed/mpi/world.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "distributed/mpi/mpi_collective.h"

namespace nestgrad {
namespace {

bool started_by_launcher() {
  // An srun step with several tasks counts as launched even if it sets none of these variables. It
  // then fails in MPI_Init, instead of running as many unconnected processes.
  constexpr std::array kVariables{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return std::any_of(kVariables.begin(), kVariables.end(), std::getenv) ||
         (tasks != nullptr && std::string_view(tasks) != "1");
}

/// Returns the flag from an MPI query such as MPI_Initialized.
bool mpi_flag(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

void end_mpi() {
  if (!mpi_flag(MPI_Finalized)) MPI_Finalize();
}

}  // namespace

World::World(double timeout, Ending ending, const Communicator& communicator) {
  using Kind = Communicator::Kind;
  const bool borrows = communicator.kind_ == Kind::kBorrowed;
  uses_mpi_ = borrows || (communicator.kind_ == Kind::kLaunched && started_by_launcher());
  if (!uses_mpi_) {
    collective_ = std::make_unique<SingleRank>();
    return;
  }
  if (mpi_flag(MPI_Finalized)) throw InputError("MPI has been ended in this process");
  watchdog_->arm(timeout);
  if (!mpi_flag(MPI_Initialized)) {
    if (borrows)
      throw InputError(
          "a communicator was lent, but the MPI that nestgrad was built with has not been started");
    const Watchdog::Wait wait(*watchdog_);
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
    ends_mpi_ = ending == Ending::kWithThis || std::atexit(end_mpi) != 0;
  }
  MPI_Comm ranks = borrows ? MPI_Comm_f2c(communicator.handle_) : MPI_COMM_WORLD;
  if (ranks == MPI_COMM_NULL) throw InputError("the communicator that was lent is MPI_COMM_NULL");
  collective_ = std::make_unique<MpiCollective>(ranks, watchdog_);
}

World::~World() {
  collective_.reset();
  const Watchdog::Wait wait(*watchdog_);
  if (ends_mpi_) end_mpi();
}

void World::abort(Status status) const {
  if (uses_mpi_) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace nestgrad
