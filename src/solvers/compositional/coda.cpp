// The four solvers of Deng, Qiao and Mahdavi that share the CODA step, each with its own terms.

#include "solvers/compositional/coda_step.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, CompositionalProblem> coda_primal(Options& option) {
  return coda_step<T>(read_options<CodaOptions>(option), {});
}

template <class T>
SolverFactory<T, CompositionalProblem> coda_dual(Options& option) {
  CodaOptions options{.eta_x = 0.1, .eta_y = 0.01, .beta = 0.1};
  options.declare(option);
  CodaTerms terms;
  option("solver.alpha", terms.alpha, kNonNegative,
         "Adds alpha / 2 |x|^2, for a problem that is not strongly convex in x");
  return coda_step<T>(options, terms);
}

template <class T>
SolverFactory<T, CompositionalProblem> coda_scsc(Options& option) {
  CodaOptions options{.eta_x = 0.05, .eta_y = 0.05};
  options.declare(option);
  CodaTerms terms;
  option("solver.prox", terms.stages.prox, kNonNegative, "The pull toward the starting point");
  return coda_step<T>(options, terms);
}

template <class T>
SolverFactory<T, CompositionalProblem> coda_pd(Options& option) {
  CodaOptions options{.eta_x = 0.05, .eta_y = 0.05};
  options.declare(option);
  CodaTerms terms;
  terms.stages.declare(option, kPositive, std::max(options.eta_x.value, options.eta_y.value));
  option("solver.anchor_power", terms.anchor_power, {0, 1, true, true},
         "A sampled output is anchor k with a weight of (k + 1) to this power");
  return coda_step<T>(options, terms);
}

template SolverFactory<float, CompositionalProblem> coda_primal(Options&);
template SolverFactory<double, CompositionalProblem> coda_primal(Options&);
template SolverFactory<float, CompositionalProblem> coda_dual(Options&);
template SolverFactory<double, CompositionalProblem> coda_dual(Options&);
template SolverFactory<float, CompositionalProblem> coda_scsc(Options&);
template SolverFactory<double, CompositionalProblem> coda_scsc(Options&);
template SolverFactory<float, CompositionalProblem> coda_pd(Options&);
template SolverFactory<double, CompositionalProblem> coda_pd(Options&);

}  // namespace nestgrad
