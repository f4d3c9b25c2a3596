#pragma once

#include <string>
#include <vector>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

namespace nestgrad {

/// The kinds of problem: bilevel, or compositional in x, in y or in both.
enum class Nesting { kBilevel, kPrimal, kDual, kBoth };

Nesting nesting_of(Composition composition);

/// A solver's name, as `solver.kind` takes it, and the kinds of problem that it can solve.
struct SolverInfo {
  std::string name;
  std::string summary;
  std::vector<Nesting> fits;
};

std::vector<SolverInfo> all_solvers();
/// Returns the names of the solvers that fit this kind of problem. The first is the default.
std::vector<std::string> solvers_for(Nesting nesting);

/// These read `solver.kind`, `solver.output` and the options of the chosen solver. They throw an
/// InputError if that solver does not fit the problem.
template <class T>
SolverFactory<T, BilevelProblem> read_bilevel_solver(Options& option);
template <class T>
SolverFactory<T, CompositionalProblem> read_compositional_solver(Options& option,
                                                                 Composition composition);

}  // namespace nestgrad
