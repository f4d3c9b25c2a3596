#pragma once

// Includes the whole public interface of nestgrad, except nestgrad/mpi/borrow.h, which needs
// <mpi.h>. To solve a problem of your own, derive from BilevelProblem or CompositionalProblem, and
// pass it to `run_program`, `solve` or a Session.

#include "nestgrad/api/program.h"
#include "nestgrad/api/session.h"
#include "nestgrad/problem/derivative_check.h"
