// FMBO (Yang, Xiao and Ji, 2023): FdeHBO with exact products Hv and Jv.

#include "nestgrad/core/error.h"
#include "solvers/bilevel/bilevel_tracking.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> fmbo(Options& option) {
  return [tracking = read_options<TrackingOptions>(option)](BilevelProblem<T>& problem) {
    if (!problem.layout().has_curvature) {
      throw InputError("fmbo needs second derivatives, which this problem lacks; use fdehbo");
    }
    return make_bilevel_tracking<T>(problem, tracking, best_curvature(problem));
  };
}

template SolverFactory<float, BilevelProblem> fmbo(Options&);
template SolverFactory<double, BilevelProblem> fmbo(Options&);

}  // namespace nestgrad
