#include "solvers/bilevel/bilevel_solver.h"

namespace nestgrad {
namespace {

bool moves_lazily(const BilevelLayout& layout, const BilevelOptions& options) {
  return layout.x_per_lower_row && layout.x_set.is_free() && options.tracks_x &&
         options.scaling == StepScaling::kNone;
}

}  // namespace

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
BilevelState<T>::BilevelState(BilevelProblem<T>& problem, BilevelOptions options)
    : problem(problem),
      layout(problem.layout()),
      options(std::move(options)),
      x(Vector<T>::Zero(layout.x_set.size())),
      x_old(x),
      hf(x),
      y(Vector<T>::Zero(layout.y_size)),
      y_old(y),
      hg(y),
      lazy(moves_lazily(layout, this->options) ? std::make_unique<LazyRows<T>>(x, x_old, hf)
                                               : nullptr),
      lower_sums_{y.size()},
      descent_(this->options.scaling, layout.x_set) {}

template <class T>
void BilevelState<T>::start(StepContext& s) {
  for (Vector<T>* vector : {&x, &y, &hf, &hg}) vector->setZero();
  descent_.reset();
  s.apply_update({{"x", x}, {"y", y}}, [&] {
    problem.initialize(x, y);
    layout.x_set.project(x);
  });
  x_old = x, y_old = y;
  if (lazy) lazy->reset();
}

template <class T>
void BilevelState<T>::remember_x() {
  if (lazy) return lazy->remember();
  wide(x_old) = x;
}

template <class T>
Batch BilevelState<T>::draw_lower(StepContext& s, Sampler& rows) {
  const Batch batch = s.draw(rows);
  if (lazy) lazy->refresh(batch.rows);
  return batch;
}

template <class T>
void BilevelState<T>::track_x(StepContext& s, T keep, ConstView<T> of_f, Sampler& lower, T weight,
                              View<T> of_g) {
  if (lazy) {
    // Every rank does this in either mode, since sending x would cost as much as all its rows.
    View<T> changes = lazy->track(keep, s.all_rows(lower), weight, of_g);
    return s.check({"x", changes *= static_cast<T>(options.alpha(s.t))});
  }
  s.apply_update({}, [&] {
    if (layout.x_per_lower_row) {
      wide(hf) = keep * hf;
      Index slot = 0;
      for (const Index row : s.all_rows(lower)) hf[row] += weight * of_g[slot++];
    } else if (of_f.size() > 0) {
      wide(hf) = keep * hf + of_f + weight * of_g;
    } else {
      wide(hf) = keep * hf + weight * of_g;
    }
  });
}

template <class T>
void BilevelState<T>::track_lower(StepContext& s, Sampler& rows, T keep) {
  s.all_reduce_mean(lower_sums_, [&] {
    mean_lower(s, problem, draw_lower(s, rows), {{1, x, y}, {-keep, x_old, y_old}},
               {.y = lower_sums_[0]});
  });
  s.apply_update({}, [&] { wide(hg) = keep * hg + lower_sums_[0]; });
}

template <class T>
void BilevelState<T>::move_x(StepContext& s) {
  if (lazy) return lazy->move(options.alpha(s.t));
  s.apply_update({{"x", x}}, [&] {
    descent_.move(s.t, options.alpha(s.t), hf, x);
    layout.x_set.project(x);
  });
}

template <class T>
void BilevelState<T>::state(StateList& list) {
  list("x", x), list("x_old", x_old), list("hf", hf);
  list("y", y), list("y_old", y_old), list("hg", hg);
  descent_.state(list);
  if (lazy) lazy->state(list);
}

template struct BilevelState<float>;
template struct BilevelState<double>;

}  // namespace nestgrad
