#include "solvers/bilevel/neumann.h"

namespace nestgrad {
namespace {

using Series = NeumannOptions::Series;

Sampler rows_for(Series series, Sampler some) {
  if (series != Series::kFixedPoint) return some;
  return Sampler::of_all(some.name, some.population, std::ssize(some.rows), some.chunk);
}

}  // namespace

void NeumannOptions::declare(Options& option) {
  declare_lambda(option, lambda);
  option("solver.terms", terms, {1, 1e6}, "The length Q of the Neumann series for v");
}

template <class T>
Hypergradient<T>::Hypergradient(BilevelState<T>& state, NeumannOptions options,
                                const std::string& prefix, Index batch, bool tracks)
    : b_(state),
      options_(std::move(options)),
      curvature_(best_curvature(state.problem)),
      upper_(rows_for(options_.series, b_.upper_rows(prefix + "upper", batch))),
      hessian_(rows_for(options_.series, b_.lower_rows(prefix + "hessian", batch))),
      jacobian_(rows_for(options_.series, b_.lower_rows(prefix + "jacobian", batch))),
      p_(prefix + "p", options_.terms, 1),
      u_(Vector<T>::Zero((tracks ? 2 : 1) * b_.y.size())),
      v_(u_),
      of_f_{b_.upper_x_size(), u_.size()},
      products_{u_.size()},
      of_g_{b_.lower_x_size(jacobian_)} {}

template <class T>
DirectedPoint<T> Hypergradient<T>::along(int point, T weight, const Vector<T>& vector) const {
  if (point == 0) return {weight, b_.x, b_.y, vector.head(b_.y.size())};
  return {weight, b_.x_old, b_.y_old, vector.tail(b_.y.size())};
}

template <class T>
void Hypergradient<T>::multiply_by_factor(StepContext& s, int points, Index round) {
  const Index size = b_.y.size();
  s.all_reduce_mean(products_, [&] {
    const Batch batch = b_.draw_lower(s, hessian_.in_round(round));
    for (int k = 0; k < points; ++k) {
      curvature_(s, batch, along(k, 1, u_), along(k, 0, u_),
                 {.y = products_[0].segment(k * size, size)});
    }
  });
  s.apply_update({{"v", u_}}, [&] { u_ -= static_cast<T>(options_.lambda(s.t)) * products_[0]; });
}

/// All is linear in grad_y f, so the old point's weight is applied once, at the start.
template <class T>
void Hypergradient<T>::track(StepContext& s, T keep, Index round) {
  const int points = keep == 0 ? 1 : 2;
  const Index size = b_.y.size(), terms = options_.terms;
  View<T> in_x = of_f_[0], in_y = of_f_[1];
  s.all_reduce_mean(of_f_, [&] {
    const Batch batch = s.draw(upper_.in_round(round));
    mean_upper(s, b_.problem, batch, {{1, b_.x, b_.y}}, {in_x, in_y.head(size)});
    if (keep == 0) return;
    mean_upper(s, b_.problem, batch, {{-keep, b_.x_old, b_.y_old}}, {in_x, in_y.tail(size)});
  });

  const bool random = options_.series == Series::kRandom;
  const Index factors = random                            ? s.all_rows(p_.in_round(round))[0]
                        : options_.series == Series::kSum ? terms
                                                          : terms - 1;
  v_ = u_ = in_y;
  for (Index k = 0; k < factors; ++k) {
    multiply_by_factor(s, points, round * terms + k);
    v_ += u_;
  }
  if (random) v_ = static_cast<T>(terms) * u_;
  v_ *= static_cast<T>(options_.lambda(s.t));

  s.all_reduce_mean(of_g_, [&] {
    curvature_(s, b_.draw_lower(s, jacobian_.in_round(round)), along(0, 1, v_),
               along(1, points - 1, v_), {.x = of_g_[0]});
  });
  b_.track_x(s, keep, in_x, jacobian_, -1, of_g_[0]);
}

template class Hypergradient<float>;
template class Hypergradient<double>;

}  // namespace nestgrad
