// The package works with the user's MPI, or with none, so the module loads MPI instead of linking
// it.

#include "distributed/mpi/loaded_library.h"

namespace nestgrad {

const MpiLibrary& mpi_library(bool lent) { return load_mpi_library(lent); }

}  // namespace nestgrad
