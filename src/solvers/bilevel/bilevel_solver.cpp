#include "solvers/bilevel/bilevel_solver.h"

namespace nestgrad {

void BilevelOptions::declare(Options& option) {
  option("solver.alpha", alpha, kNonNegative, "The step size of the upper variable x");
  declare_scaling(option, "solver", scaling);
  option("solver.beta", beta, kPositive, "The step size of the lower variable y");
  option("solver.batch", batch, kBatchSize, "Rows in each minibatch, over all ranks");
}

void declare_lambda(Options& option, Schedule& lambda) {
  option("solver.lambda", lambda, kPositive, "The step size of v, which tracks H^-1 grad_y f");
}

void declare_eta(Options& option, Schedule& eta) {
  option("solver.eta", eta, kWeight, "The weight of the new batch in each estimate; 1 is plain");
}

void declare_inner_steps(Options& option, Index& steps) {
  option("solver.inner_steps", steps, {1, 1e6}, "Steps of y for each step of x");
}

template <class T>
BilevelSolver<T>::BilevelSolver(Problem& problem, const BilevelOptions& options)
    : problem(problem),
      common(options),
      x(problem.layout(), options.alpha, options.scaling, options.x_may_be_lazy),
      y("y", problem.layout().y_size),
      hg("hg", y.size()),
      hg_change_{y.size()} {}

template <class T>
void BilevelSolver<T>::start(StepContext& s) {
  x.now.setZero();
  y.now.setZero();
  s.apply_update({x, y}, [&] {
    problem.initialize(x.now, y.now);
    problem.layout().x_set.project(x.now);
  });
  x.start();
  y.remember();
  hg.reset();
}

template <class T>
void BilevelSolver<T>::state(StateList& list) {
  x.state(list);
  y.state(list);
  hg.state(list);
}

template <class T>
Metrics BilevelSolver<T>::measure(StepContext& /*s*/) {
  x.refresh_all();
  return {{"hypergradient_norm", x.hf().norm()}, {"lower_gradient_norm", hg.value.norm()}};
}

template <class T>
Answer<T> BilevelSolver<T>::answer() const {
  x.refresh_all();
  return {x.now, y.now};
}

template <class T>
Sampler BilevelSolver<T>::lower_sampler(std::string name, std::optional<Index> size) const {
  const BilevelLayout& layout = problem.layout();
  return {std::move(name), layout.lower_rows, size.value_or(common.batch), layout.chunk};
}

template <class T>
Sampler BilevelSolver<T>::upper_sampler(std::string name, std::optional<Index> size) const {
  const BilevelLayout& layout = problem.layout();
  return {std::move(name), layout.upper_rows, size.value_or(common.batch), layout.chunk};
}

template <class T>
Batch BilevelSolver<T>::draw_lower(StepContext& s, Sampler& lower) {
  const Batch batch = s.draw(lower);
  x.refresh(batch.rows);
  return batch;
}

template <class T>
void BilevelSolver<T>::track_hg(StepContext& s, Momentum<T> momentum, Sampler& lower) {
  s.all_reduce_mean(hg_change_, [&] {
    mean_lower(s, problem, draw_lower(s, lower), momentum.at(x, y), {.y = hg_change_[0]});
  });
  s.apply_update({}, [&] { hg.track(momentum, hg_change_[0]); });
}

template <class T>
void BilevelSolver<T>::descend_y(StepContext& s) {
  s.apply_update({y}, [&] { wide(y.now) -= static_cast<T>(common.beta(s.t)) * hg.value; });
}

template class BilevelSolver<float>;
template class BilevelSolver<double>;

}  // namespace nestgrad
