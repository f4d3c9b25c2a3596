// FdeHBO (Yang, Xiao and Ji, 2023): bilevel optimization from gradients alone.
//
//   (Jv, Hv) ~ [grad g(x, y + delta v) - grad g(x, y - delta v)] / (2 delta),  on one batch

#include "solvers/bilevel/bilevel_tracking.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, BilevelProblem> fdehbo(Options& option) {
  const auto tracking = read_options<TrackingOptions>(option);
  const auto difference = read_options<DifferenceOptions>(option);
  return [=](BilevelProblem<T>& problem) {
    return make_bilevel_tracking<T>(problem, tracking, central_difference(problem, difference));
  };
}

template SolverFactory<float, BilevelProblem> fdehbo(Options&);
template SolverFactory<double, BilevelProblem> fdehbo(Options&);

}  // namespace nestgrad
