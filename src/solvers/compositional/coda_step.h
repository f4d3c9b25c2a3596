#pragma once

#include "solvers/compositional/compositional_solver.h"

namespace nestgrad {

/// The terms that tell apart the four solvers that share the CODA step.
struct CodaTerms {
  Schedule alpha = 0;
  Stages stages = {};
  /// With stages, a sampled output is anchor k with a weight of (k + 1) to this power.
  double anchor_power = 0.5;
};

template <class T>
SolverFactory<T, CompositionalProblem> coda_step(const CodaOptions& options,
                                                 const CodaTerms& terms);

}  // namespace nestgrad
