// SOBA (Dagreou, Ablin, Vaiter and Moreau, 2022): x, y and v each take a plain stochastic step.
// That is FMBO with eta = 1, shared batches and no bound on v.

#include "solvers/bilevel/bilevel_tracking.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> soba(Options& option) {
  TrackingOptions options{
      .eta = 1, .radius = kUnbounded, .batches = TrackingOptions::Batches::kShared};
  options.common.declare(option);
  declare_lambda(option, options.lambda);
  return [=](BilevelProblem<T>& problem) {
    return make_bilevel_tracking<T>(problem, options, best_curvature(problem));
  };
}

template SolverFactory<float, BilevelProblem> soba(Options&);
template SolverFactory<double, BilevelProblem> soba(Options&);

}  // namespace nestgrad
