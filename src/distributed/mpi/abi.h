#pragma once

#include <memory>

#include "distributed/mpi/library.h"

namespace nestgrad {

/// Returns the MPI that a handle from dlopen leads to, if it has the binary interface of Open MPI
/// or that of MPICH, and null otherwise. Intel MPI, MVAPICH and Cray MPICH have MPICH's.
std::unique_ptr<MpiLibrary> mpi_behind(void* handle);

}  // namespace nestgrad
