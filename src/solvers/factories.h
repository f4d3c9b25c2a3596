#pragma once

#include <tuple>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/solver.h"

namespace nestgrad {

/// What a solver hands to the catalog once it has read its options: a factory for each precision.
/// The two factories for the other family of problems are empty.
using SolverFactories =
    std::tuple<SolverFactory<float, BilevelProblem>, SolverFactory<double, BilevelProblem>,
               SolverFactory<float, CompositionalProblem>,
               SolverFactory<double, CompositionalProblem>>;

/// The factories that construct `Made<float>(problem, options)` and its counterpart in double.
template <template <class> class Made, class MadeOptions>
SolverFactories factories_of(const MadeOptions& options) {
  SolverFactories factories;
  const auto add = [&]<class T>(T /*precision*/) {
    using Problem = typename Made<T>::Problem;
    std::get<std::function<std::unique_ptr<Solver<T>>(Problem&)>>(factories) =
        [options](Problem& problem) -> std::unique_ptr<Solver<T>> {
      return std::make_unique<Made<T>>(problem, options);
    };
  };
  add(float{});
  add(double{});
  return factories;
}

}  // namespace nestgrad
