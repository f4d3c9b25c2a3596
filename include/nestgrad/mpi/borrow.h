#pragma once

#include <mpi.h>

#include "nestgrad/core/communicator.h"

namespace nestgrad {

/// Returns a Communicator that runs nestgrad on the ranks of your MPI communicator. You must have
/// initialized MPI, and you keep ownership of `communicator`. nestgrad communicates on a duplicate
/// of it, so its messages cannot be confused with yours.
inline Communicator borrow(MPI_Comm communicator) {
  return Communicator::from_handle(MPI_Comm_c2f(communicator));
}

}  // namespace nestgrad
