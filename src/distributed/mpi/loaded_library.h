#pragma once

#include "distributed/mpi/library.h"

namespace nestgrad {

/// Does the work of `mpi_library` for a binary that is not linked with MPI. It takes the first of:
/// 1. an MPI that is in the process already, such as mpi4py's;
/// 2. the file that NESTGRAD_LIBMPI names;
/// 3. the library that was installed with the launcher;
/// 4. one in the Python environment, where PyPI's MPI wheels put theirs;
/// 5. one that the dynamic linker finds.
const MpiLibrary& load_mpi_library(bool lent);

}  // namespace nestgrad
