#pragma once

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

// Each function reads one solver's options, and is defined in the file of that name, or in
// coda.cpp.

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> fdehbo(Options& option);
template <class T>
SolverFactory<T, BilevelProblem> fmbo(Options& option);

template <class T>
SolverFactory<T, CompositionalProblem> coda_primal(Options& option);
template <class T>
SolverFactory<T, CompositionalProblem> coda_dual(Options& option);
template <class T>
SolverFactory<T, CompositionalProblem> coda_pd(Options& option);
template <class T>
SolverFactory<T, CompositionalProblem> coda_scsc(Options& option);
template <class T>
SolverFactory<T, CompositionalProblem> coda_primal_plus(Options& option);

}  // namespace nestgrad
