#pragma once

#include "distributed/mpi/library.h"
#include "distributed/mpi/mpi_collective.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// The MpiLibrary of a table of MpiFunctions. It must outlive the Collectives that it makes.
template <class Functions>
class MpiLibraryOf final : public MpiLibrary {
 public:
  explicit MpiLibraryOf(const Functions& mpi) : mpi_(mpi) {}

  bool has_started() const override { return flag(mpi_.initialized); }
  bool has_ended() const override { return flag(mpi_.finalized); }

  void start() const override {
    int granted = 0;
    mpi_.init_thread(nullptr, nullptr, mpi_.thread_serialized, &granted);
  }

  void end() const override {
    if (!has_ended()) mpi_.finalize();
  }

  void abort(int status) const override { mpi_.abort(mpi_.comm_world(), status); }

  std::unique_ptr<Collective> ranks(std::optional<int> handle,
                                    std::shared_ptr<Watchdog> watchdog) const override {
    const auto communicator = handle ? mpi_.comm_f2c(*handle) : mpi_.comm_world();
    if (communicator == mpi_.comm_null)
      throw InputError("the communicator that was lent is MPI_COMM_NULL");
    return std::make_unique<MpiCollective<Functions>>(mpi_, communicator, std::move(watchdog));
  }

 private:
  static bool flag(int (*query)(int*)) {
    int answer = 0;
    query(&answer);
    return answer != 0;
  }

  Functions mpi_;
};

}  // namespace nestgrad
