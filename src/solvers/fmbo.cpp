// FMBO (Yang, Xiao and Ji, 2023): FdeHBO with exact products Hv and Jv.

#include "nestgrad/core/error.h"
#include "solvers/bilevel_tracking.h"
#include "solvers/means.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> fmbo(Options& option) {
  return [tracking = read_options<TrackingOptions>(option)](BilevelProblem<T>& problem) {
    if (!problem.layout().has_curvature) {
      throw InputError("fmbo needs second derivatives, which this problem lacks; use fdehbo");
    }
    const auto exact = [&problem](Step& s, const Batch& batch, const DirectedPoint<T>& now,
                                  const DirectedPoint<T>& old, const Gradient<T>& sum) {
      mean_curvature(s, problem, batch, {now, old}, sum);
    };
    return make_bilevel_tracking<T>(problem, tracking, exact);
  };
}

template SolverFactory<float, BilevelProblem> fmbo(Options&);
template SolverFactory<double, BilevelProblem> fmbo(Options&);

}  // namespace nestgrad
