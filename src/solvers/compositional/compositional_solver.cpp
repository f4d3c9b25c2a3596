#include "solvers/compositional/compositional_solver.h"

#include <cmath>
#include "math/wide.h"

namespace nestgrad {

void CodaOptions::declare(Options& option, bool tracks) {
  option("solver.eta_x", eta_x, kPositive, "The step size of x");
  declare_scaling(option, "solver", scaling);
  option("solver.eta_y", eta_y, kPositive, "The step size of y");
  if (tracks) option("solver.beta", beta, kWeight, "The weight of the new batch in z; 1 is plain");
  option("solver.batch", batch, kBatchSize, "Rows for the gradient (B), over all ranks");
  inner_batch = batch;
  option("solver.inner_batch", inner_batch, kBatchSize, "Rows for the inner function (M)");
  large_batch = std::min<Index>(8 * batch, kBatchSize.highest);
  option("solver.large_batch", large_batch, kBatchSize,
         "Rows for the first z, and for measuring stationarity");
}

void declare_gradient_weight(Options& option, Schedule& eta) {
  option("solver.eta", eta, kWeight, "The weight of the new batch in the gradient; 1 is plain");
}

void Stages::declare(Options& option, const Range& lengths, double longest_step) {
  steps = 100;
  option("solver.stage_steps", steps, lengths, "Steps between moves of the anchor");
  prox = steps > 0 ? 1 / (longest_step * steps) : 0;
  option("solver.prox", prox, kNonNegative, "The pull toward the anchor");
}

template <class T>
CodaState<T>::CodaState(CompositionalProblem<T>& problem, const CodaOptions& options)
    : problem(problem),
      layout(problem.layout()),
      options(options),
      x(Vector<T>::Zero(layout.x_set.size())),
      x_old(x),
      y(Vector<T>::Zero(layout.y_set.size())),
      y_old(y),
      z(Vector<T>::Zero(owns_z() ? 0 : layout.z_size)),
      inner_sums{z.size()},
      gradient_sums{x.size(), y.size()},
      first_(sampler_for(layout, "first", layout.inner_rows, options.large_batch)),
      probe_(sampler_for(layout, "probe", layout.inner_rows, options.large_batch)),
      probe_pairs_("probe", layout, options.large_batch),
      descent_(options.scaling, layout.x_set) {}

template <class T>
void CodaState<T>::place(const StepContext& s) {
  if (!owns_z()) return;
  blocks_ = s.share(layout.blocks);
  z.setZero(blocks_.size() * layout.z_size);
  inner_sums = Sums<T>({z.size()}, true);
}

template <class T>
void CodaState<T>::estimate_inner(StepContext& s, Sampler& rows) {
  s.all_reduce_mean(inner_sums, [&] {
    mean_inner(s, problem, s.draw(rows), {{1, x, y}}, inner_sums[0]);
  });
}

template <class T>
void CodaState<T>::start(StepContext& s) {
  s.apply_update({{"x", x}, {"y", y}}, [&] {
    problem.initialize(x.setZero(), y.setZero());
    layout.x_set.project(x);
    layout.y_set.project(y);
  });
  descent_.reset();
  x_old = x;
  y_old = y;
  estimate_inner(s, first_);
  s.apply_update({like_z("z", z)}, [&] { z = inner_sums[0]; });
}

template <class T>
void CodaState<T>::descend(const StepContext& s, View<T> gx, T prox, const Vector<T>& anchor) {
  problem.add_h_gradient(x, gx);
  if (prox != 0) x -= static_cast<T>(options.eta_x(s.t)) * prox * (x - anchor);
  descent_.move(s.t, options.eta_x(s.t), gx, x);
  layout.x_set.project(x);
}

template <class T>
void CodaState<T>::ascend(const StepContext& s, View<T> gy, T share) {
  problem.add_r_gradient(y, gy *= -1);
  gy = y - static_cast<T>(options.eta_y(s.t)) * gy;
  layout.y_set.project(gy);
  y = share * gy + (1 - share) * y;
}

template <class T>
void CodaState<T>::track_inner(StepContext& s, Sampler& rows) {
  const T keep = 1 - options.beta(s.t);
  s.all_reduce_mean(inner_sums, [&] {
    mean_inner(s, problem, s.draw(rows), {{1, x, y}, {-keep, x_old, y_old}}, inner_sums[0]);
  });
  s.apply_update({like_z("z", z)}, [&] { wide(z) = keep * z + inner_sums[0]; });
}

template <class T>
Metrics CodaState<T>::stationarity(StepContext& s) {
  View<T> gx = gradient_sums[0], gy = gradient_sums[1];
  estimate_inner(s, probe_);
  s.all_reduce_mean(gradient_sums, [&] {
    mean_chain(s, problem, {s, probe_pairs_}, inner_sums[0], {1, x, y}, {gx, gy});
  });
  const auto gap = [](const Vector<T>& point, const Set& set, double eta, View<T> slope) {
    slope = point - static_cast<T>(eta) * slope;
    set.project(slope);
    return (point - slope).norm() / eta;
  };
  double length = NAN;
  s.apply_update({}, [&] {
    problem.add_h_gradient(x, gx);
    problem.add_r_gradient(y, gy *= -1);
    length = std::hypot(gap(x, layout.x_set, options.eta_x(s.t), gx),
                        gap(y, layout.y_set, options.eta_y(s.t), gy));
  });
  return {{"stationarity", length}};
}

template <class T>
void CodaState<T>::state(StateList& list) {
  list("x", x), list("x_old", x_old), list("y", y), list("y_old", y_old);
  list_like_z(list, "z", z);
  descent_.state(list);
}

template <class T>
void CodaState<T>::list_like_z(StateList& list, const std::string& name, Vector<T>& vector) const {
  if (!owns_z()) return list(name, vector);
  list.owned(name, vector, blocks_.first * layout.z_size, layout.blocks * layout.z_size);
}

template struct CodaState<float>;
template struct CodaState<double>;

}  // namespace nestgrad
