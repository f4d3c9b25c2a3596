#pragma once

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

// Each function reads one solver's options, and is defined in the file of that name.

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> fdehbo(Options& option);
template <class T>
SolverFactory<T, BilevelProblem> fmbo(Options& option);

template <class T>
SolverFactory<T, CompositionalProblem> coda_primal(Options& option);

}  // namespace nestgrad
