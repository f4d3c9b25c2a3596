#pragma once

#include <functional>

namespace nestgrad {

/// The functions and constants of MPI that nestgrad uses, for a library whose handles have these
/// types. MPI's standard fixes neither the types nor the constants' values, so code that goes
/// through this table works with a library whose <mpi.h> it has never seen.
template <class CommHandle, class TypeHandle, class OpHandle, class HandlerHandle, class Status>
struct MpiFunctions {
  using Comm = CommHandle;
  using Type = TypeHandle;
  using Op = OpHandle;

  int (*init_thread)(int*, char***, int, int*);
  int (*initialized)(int*);
  int (*query_thread)(int*);
  int (*finalize)();
  int (*finalized)(int*);
  int (*abort)(Comm, int);
  int (*comm_dup)(Comm, Comm*);
  int (*comm_split)(Comm, int, int, Comm*);
  int (*comm_free)(Comm*);
  int (*comm_set_errhandler)(Comm, HandlerHandle);
  int (*comm_rank)(Comm, int*);
  int (*comm_size)(Comm, int*);
  int (*barrier)(Comm);
  int (*bcast)(void*, int, Type, int, Comm);
  int (*allreduce)(const void*, void*, int, Type, Op, Comm);
  int (*gather)(const void*, int, Type, void*, int, Type, int, Comm);
  int (*allgather)(const void*, int, Type, void*, int, Type, Comm);
  int (*allgatherv)(const void*, int, Type, void*, const int*, const int*, Type, Comm);
  int (*send)(const void*, int, Type, int, int, Comm);
  int (*recv)(void*, int, Type, int, int, Comm, Status*);
  Comm (*comm_f2c)(int);

  /// This is a function, because SimGrid has no world before MPI has started.
  std::function<Comm()> comm_world;
  Comm comm_null;
  Type byte_type, int_type, uint64_type, float_type, double_type;
  Op sum, max;
  HandlerHandle errors_are_fatal;
  const void* in_place;
  Status* status_ignore;
  int thread_serialized;
};

}  // namespace nestgrad
