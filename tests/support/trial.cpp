#include "support/trial.h"

#include <limits>

#include "solvers/catalog.h"
#include "support/golden.h"

namespace nestgrad::testing {

Trial::Trial(std::unique_ptr<BilevelProblem<double>> problem, const Settings& settings)
    : bilevel_(std::move(problem)) {
  Options option(settings);
  options.declare(option);
  solver_ = read_bilevel_solver<double>(option)(*bilevel_);
  option.refuse_unknown_keys(settings);
}

Trial::Trial(std::unique_ptr<CompositionalProblem<double>> problem, const Settings& settings)
    : compositional_(std::move(problem)) {
  Options option(settings);
  options.declare(option);
  const Composition composition = compositional_->layout().composition;
  solver_ = read_compositional_solver<double>(option, composition)(*compositional_);
  option.refuse_unknown_keys(settings);
}

Trial Trial::golden(const std::string& solver, const Settings& changes) {
  const Golden golden = read_golden(solver);
  if (golden.form.empty()) return {golden_bilevel(), golden.settings + changes};
  return {golden_compositional(golden.form), golden.settings + changes};
}

Trial& Trial::run(Collective& collective, const Snapshot* checkpoint) {
  Loop loop(collective, options, {{Phase::Role::kMain, kMainPhase, options.steps, solver_}}, *this);
  if (checkpoint != nullptr) loop.restore(*checkpoint);
  loop.run();
  outcome = loop.outcome(true);
  return *this;
}

Trial& Trial::run() {
  SingleRank alone;
  return run(alone);
}

Vector<double> Trial::variable(const std::string& name) {
  StateList state;
  solver_->state(state);
  Snapshot snapshot;
  state.save("", snapshot);
  const std::vector<double> values = snapshot.get<double>('/' + name);
  return Vector<double>::Map(values.data(), std::ssize(values));
}

std::vector<std::string> solver_names() {
  std::vector<std::string> names;
  for (const SolverInfo& solver : all_solvers()) names.push_back(solver.name);
  return names;
}

double distance(const Vector<double>& a, const Vector<double>& b) {
  if (a.size() != b.size() || (a - b).hasNaN()) return std::numeric_limits<double>::infinity();
  return (a - b).lpNorm<Eigen::Infinity>();
}

Settings operator+(Settings base, const Settings& changes) {
  base.overlay(changes);
  return base;
}

}  // namespace nestgrad::testing
