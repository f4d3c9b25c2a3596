#include "solvers/bilevel/neumann.h"

namespace nestgrad {

void NeumannOptions::declare(Options& option) {
  declare_lambda(option, lambda);
  option("solver.terms", terms, {1, 1e6}, "The length Q of the Neumann series for v");
}

Sampler NeumannOptions::adapt(Sampler sampler) const {
  if (series != NeumannSeries::kFixedPoint) return sampler;
  return Sampler::of_all(sampler.name, sampler.population, std::ssize(sampler.rows), sampler.chunk);
}

template <class T>
NeumannHypergradient<T>::NeumannHypergradient(BilevelSolver<T>& solver, NeumannOptions options,
                                              const NeumannSampling& sampling)
    : solver_(solver),
      options_(std::move(options)),
      curvature_(best_curvature(solver.problem)),
      upper_(options_.adapt(solver.upper_sampler(sampling.prefix + "upper", sampling.batch))),
      hessian_(options_.adapt(solver.lower_sampler(sampling.prefix + "hessian", sampling.batch))),
      jacobian_(options_.adapt(solver.lower_sampler(sampling.prefix + "jacobian", sampling.batch))),
      p_(sampling.prefix + "p", options_.terms, 1),
      u_(Vector<T>::Zero((sampling.with_momentum ? 2 : 1) * solver.y.size())),
      v_(u_),
      f_sums_{solver.x.f_sum_size(), u_.size()},
      hu_sums_{u_.size()},
      jv_sums_{solver.x.g_sum_size(jacobian_)} {}

template <class T>
DirectedPoint<T> NeumannHypergradient<T>::along(int point, T weight,
                                                const Vector<T>& direction) const {
  const Iterate<T>& x = solver_.x;
  const Iterate<T>& y = solver_.y;
  if (point == 0) return {weight, x.now, y.now, direction.head(y.size())};
  return {weight, x.old, y.old, direction.tail(y.size())};
}

template <class T>
void NeumannHypergradient<T>::multiply_by_factor(StepContext& s, int points, Index round) {
  const Index size = solver_.y.size();
  s.all_reduce_mean(hu_sums_, [&] {
    const Batch batch = solver_.draw_lower(s, hessian_.in_round(round));
    for (int k = 0; k < points; ++k) {
      // The points have separate sums, so each call takes one point and leaves the other at weight
      // 0.
      curvature_(s, batch, {along(k, 1, u_), along(k, 0, u_)},
                 {.y = hu_sums_[0].segment(k * size, size)});
    }
  });
  s.apply_update({{"v", u_}}, [&] { u_ -= static_cast<T>(options_.lambda(s.t)) * hu_sums_[0]; });
}

template <class T>
Index NeumannHypergradient<T>::factor_count(StepContext& s, Index round) {
  if (options_.series == NeumannSeries::kRandom) return s.all_rows(p_.in_round(round))[0];
  return options_.series == NeumannSeries::kSum ? options_.terms : options_.terms - 1;
}

template <class T>
void NeumannHypergradient<T>::track_hf(StepContext& s, Momentum<T> momentum, Index round) {
  const int points = momentum.is_none() ? 1 : 2;
  const Index size = solver_.y.size();
  View<T> grad_x_f = f_sums_[0], grad_y_f = f_sums_[1], jv = jv_sums_[0];

  // Jv is linear in grad_y f, so the old point gets its weight here, and the weight 1 from then on.
  s.all_reduce_mean(f_sums_, [&] {
    const Batch batch = s.draw(upper_.in_round(round));
    const auto [now, old] = momentum.at(solver_.x, solver_.y);
    mean_upper(s, solver_.problem, batch, std::array{now}, {grad_x_f, grad_y_f.head(size)});
    if (momentum.is_none()) return;
    mean_upper(s, solver_.problem, batch, std::array{old}, {grad_x_f, grad_y_f.tail(size)});
  });

  // u_0 = grad_y f;   u_k = (I - lambda H) u_(k-1);   v = lambda (u_0 + u_1 + ...), or Q lambda u_p
  v_ = u_ = grad_y_f;
  const Index factors = factor_count(s, round);
  for (Index k = 0; k < factors; ++k) {
    multiply_by_factor(s, points, round * options_.terms + k);
    v_ += u_;
  }
  if (options_.series == NeumannSeries::kRandom) v_ = static_cast<T>(options_.terms) * u_;
  v_ *= static_cast<T>(options_.lambda(s.t));

  // hf = track(hf, grad_x f - Jv)
  s.all_reduce_mean(jv_sums_, [&] {
    curvature_(s, solver_.draw_lower(s, jacobian_.in_round(round)),
               {along(0, 1, v_), along(1, momentum.is_none() ? 0 : 1, v_)}, {.x = jv});
  });
  solver_.x.track_hf(s, momentum, grad_x_f, -1, jv, jacobian_);
}

template class NeumannHypergradient<float>;
template class NeumannHypergradient<double>;

}  // namespace nestgrad
