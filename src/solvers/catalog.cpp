#include "solvers/catalog.h"

#include <algorithm>

#include "base/text.h"
#include "solvers/methods.h"
#include "solvers/output.h"

namespace nestgrad {
namespace {

template <class T, template <class> class Problem>
struct Entry {
  SolverInfo info;
  SolverFactory<T, Problem> (*read)(Options&);
};

template <class T>
std::vector<Entry<T, BilevelProblem>> bilevel_entries() {
  const std::vector<Nesting> fits{Nesting::kBilevel};
  return {
      {{"fdehbo", "bilevel, from gradients alone", fits}, fdehbo<T>},
      {{"fmbo", "bilevel, with exact Hessian-vector products", fits}, fmbo<T>},
      {{"soba", "bilevel, with plain steps of x, y and v", fits}, soba<T>},
      {{"stocbio", "bilevel, with an inner loop and a Neumann series", fits}, stocbio<T>},
      {{"bsa", "stocbio with one random term of the series, and falling steps", fits}, bsa<T>},
      {{"aid-fp", "stocbio on all rows at once", fits}, aid_fp<T>},
      {{"mrbo", "bilevel, with momentum and a Neumann series", fits}, mrbo<T>},
      {{"sustain", "mrbo with one random term of the series", fits}, sustain<T>},
      {{"vrbo", "bilevel, with variance reduction and a Neumann series", fits}, vrbo<T>},
      {{"f2sa", "bilevel, from gradients alone, through a growing penalty", fits}, f2sa<T>},
      {{"f3sa", "f2sa with momentum", fits}, f3sa<T>},
      {{"pzobo-s", "bilevel, from differences along random directions of x", fits}, pzobo_s<T>},
  };
}

template <class T>
std::vector<Entry<T, CompositionalProblem>> compositional_entries() {
  using enum Nesting;
  return {
      {{"coda-primal", "minimax, composed in the primal variable", {kPrimal}}, coda_primal<T>},
      {{"coda-dual", "minimax, composed in the dual variable", {kDual}}, coda_dual<T>},
      {{"coda-pd",
        "minimax, composed in either or both, in proximal stages",
        {kPrimal, kDual, kBoth}},
       coda_pd<T>},
      {{"coda-scsc", "the same in one stage, for convex-concave problems", {kPrimal, kDual, kBoth}},
       coda_scsc<T>},
      {{"coda-primal-plus", "coda-primal with variance reduction", {kPrimal}}, coda_primal_plus<T>},
      {{"sgda",
        "minimax, with a minibatch's mean in place of the inner one",
        {kPrimal, kDual, kBoth}},
       sgda<T>},
      {{"scgda", "minimax, with a moving average of the inner function", {kPrimal}}, scgda<T>},
      {{"nstorm", "minimax, with the inner Jacobian and every derivative tracked", {kPrimal}},
       nstorm<T>},
      {{"pdsca", "minimax, with moving averages of the inner function and the gradient", {kPrimal}},
       pdsca<T>},
  };
}

template <class T, template <class> class Problem>
SolverFactory<T, Problem> read_solver(Options& option, Nesting nesting,
                                      const std::vector<Entry<T, Problem>>& entries) {
  const std::vector<std::string> fitting = solvers_for(nesting);
  std::string kind = fitting.front();
  option("solver.kind", kind, fitting, "The method", "the solvers that fit this problem");
  const auto entry = std::find_if(entries.begin(), entries.end(),
                                  [&](const auto& other) { return other.info.name == kind; });
  const SolverFactory<T, Problem> make = entry->read(option);
  Output output = Output::kLast;
  option("solver.output", output, {"last", "average", "sampled"},
         "The answer: the last iterate, a mean that favours the later ones, or one at random");
  return [=](Problem<T>& problem) { return with_output(make(problem), output); };
}

}  // namespace

Nesting nesting_of(Composition composition) {
  if (composition == Composition::kPrimal) return Nesting::kPrimal;
  return composition == Composition::kDual ? Nesting::kDual : Nesting::kBoth;
}

std::vector<SolverInfo> all_solvers() {
  std::vector<SolverInfo> solvers;
  for (const auto& entry : bilevel_entries<float>()) solvers.push_back(entry.info);
  for (const auto& entry : compositional_entries<float>()) solvers.push_back(entry.info);
  return solvers;
}

std::vector<std::string> solvers_for(Nesting nesting) {
  std::vector<std::string> names;
  for (const SolverInfo& solver : all_solvers()) {
    if (std::count(solver.fits.begin(), solver.fits.end(), nesting) > 0) {
      names.push_back(solver.name);
    }
  }
  return names;
}

template <class T>
SolverFactory<T, BilevelProblem> read_bilevel_solver(Options& option) {
  return read_solver(option, Nesting::kBilevel, bilevel_entries<T>());
}

template <class T>
SolverFactory<T, CompositionalProblem> read_compositional_solver(Options& option,
                                                                 Composition composition) {
  return read_solver(option, nesting_of(composition), compositional_entries<T>());
}

template SolverFactory<float, BilevelProblem> read_bilevel_solver(Options&);
template SolverFactory<double, BilevelProblem> read_bilevel_solver(Options&);
template SolverFactory<float, CompositionalProblem> read_compositional_solver(Options&,
                                                                              Composition);
template SolverFactory<double, CompositionalProblem> read_compositional_solver(Options&,
                                                                               Composition);

}  // namespace nestgrad
