#pragma once

namespace nestgrad {

class World;

/// Selects the ranks that take part in a run. This header does not need MPI. To use an MPI_Comm of
/// your own, call `borrow` from nestgrad/mpi/borrow.h.
class Communicator {
 public:
  /// Selects every rank that mpirun or srun started, or only this process if no launcher started
  /// it. If MPI is needed and your program has not initialized it, nestgrad initializes it, and
  /// finalizes it when the process exits.
  Communicator() = default;
  /// Selects only this process, even under a launcher. The run makes no MPI calls.
  static Communicator alone() { return {Kind::kAlone, 0}; }
  /// Selects the ranks of the MPI communicator with this Fortran handle, as returned by
  /// MPI_Comm_c2f.
  static Communicator from_handle(int handle) { return {Kind::kBorrowed, handle}; }

 private:
  friend class World;
  enum class Kind { kLaunched, kAlone, kBorrowed };

  Communicator(Kind kind, int handle) : kind_(kind), handle_(handle) {}

  Kind kind_ = Kind::kLaunched;
  int handle_ = 0;
};

}  // namespace nestgrad
