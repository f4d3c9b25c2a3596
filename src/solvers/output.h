#pragma once

#include "solvers/solver.h"

namespace nestgrad {

/// Which of a solver's iterates is its answer.
enum class Output {
  kLast,
  /// Iterate t has a weight of about t^3, so 15/16 of the weight lies on the second half. Unlike a
  /// fixed tail this needs no horizon, so a run can be extended.
  kAverage,
  /// One drawn at random, with the weights of the solver's theorem.
  kSampled,
};

/// The same solver, answering by `rule`.
template <class T>
std::unique_ptr<Solver<T>> with_output(std::unique_ptr<Solver<T>> solver, Output rule);

}  // namespace nestgrad
