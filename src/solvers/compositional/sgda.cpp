// Stochastic gradient descent ascent, with one minibatch's mean of g in place of its expectation.
// That is the CODA step with beta = 1, and is biased wherever f is not linear in z.

#include "solvers/compositional/coda_step.h"
#include "solvers/methods.h"

namespace nestgrad {

template <class T>
SolverFactory<T, CompositionalProblem> sgda(Options& option) {
  CodaOptions options{.beta = 1};
  options.declare(option, false);
  return coda_step<T>(options, {});
}

template SolverFactory<float, CompositionalProblem> sgda(Options&);
template SolverFactory<double, CompositionalProblem> sgda(Options&);

}  // namespace nestgrad
