// F2SA and F3SA (Kwon, Kwon, Wright and Nowak, 2023). They keep two lower variables: z minimizes g,
// and y minimizes f + lam g, for a penalty lam that grows.
//
//   K times:  z -= z_ratio beta grad_y g(x, z);   y -= beta (grad_y f / lam + grad_y g)(x, y)
//   x+ = P_X(x - alpha (grad_x f(x, y) + lam (grad_x g(x, y) - grad_x g(x, z))))
//
// F3SA has K = 1, and tracks each gradient with momentum. F2SA is the case eta = 1. We evaluate g
// on the same rows at y and at z, because lam would otherwise multiply the difference of their
// noise.

#include <cmath>

#include "solvers/bilevel/bilevel_solver.h"

namespace nestgrad {
namespace {

struct F2saOptions {
  BilevelOptions common = {};
  Index inner_steps = 1;
  Schedule eta = 1;
  double penalty = 10;
  double growth = 0;
  double z_ratio = 1;

  void declare(Options& option) {
    common.declare(option);
    option("solver.penalty", penalty, kPositive, "The first weight lam of the lower level");
    option("solver.penalty_growth", growth, {0, 1}, "lam grows as (1 + t / 1000) to this power");
    option("solver.z_ratio", z_ratio, kPositive, "The step size of z, over beta");
  }
};

/// The points at which an oracle adds up G(x, y) - G(x, z), with momentum. The old points come
/// last, so that they are dropped when there is no momentum.
template <class T>
std::array<Point<T>, 4> at_y_minus_at_z(Momentum<T> momentum, const Iterate<T>& x,
                                        const Iterate<T>& y, const Iterate<T>& z) {
  const auto [y_now, y_old] = momentum.at(x, y);
  const auto [z_now, z_old] = negated(momentum.at(x, z));
  return {y_now, z_now, y_old, z_old};
}

template <class T>
class F2sa final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::problem, Base::x, Base::y, Base::hg, Base::draw_lower;

 public:
  F2sa(BilevelProblem<T>& posed, const F2saOptions& options)
      : Base(posed, options.common), options_(options) {}

  void start(StepContext& s) override {
    Base::start(s);
    z_.now = y.now;
    z_.remember();
    hz_.reset();
    hfy_.reset();
    hfx_.reset();
  }

  void step(StepContext& s) override {
    const auto momentum = Momentum<T>::at_step(s.t, options_.eta);
    const T beta = options_.common.beta(s.t), lam = penalty(s.t);

    for (Index k = 0; k < options_.inner_steps; ++k) {
      View<T> hz_change = y_sums_[0], hg_change = y_sums_[1], hfy_change = y_sums_[2];
      s.all_reduce_mean(y_sums_, [&] {
        const Batch lower = draw_lower(s, lower_.in_round(k)), upper = s.draw(upper_.in_round(k));
        mean_lower(s, problem, lower, momentum.at(x, z_), {.y = hz_change});
        mean_lower(s, problem, lower, momentum.at(x, y), {.y = hg_change});
        mean_upper(s, problem, upper, momentum.at(x, y), {.y = hfy_change});
      });
      y.remember();
      z_.remember();
      s.apply_update({y, z_}, [&] {
        // hz = track(hz, grad_y g(x, z));   z+ = z - z_ratio beta hz
        hz_.track(momentum, hz_change);
        z_.now -= static_cast<T>(options_.z_ratio) * beta * hz_.value;
        // hfy = track(hfy, grad_y f);   hg = track(hg, grad_y g);   y+ = y - beta (hfy / lam + hg)
        hfy_.track(momentum, hfy_change);
        hg.track(momentum, hg_change);
        y.now -= beta * (hfy_.value / lam + hg.value);
      });
    }

    View<T> hfx_change = x_sums_[0], hgx_change = x_sums_[1];
    s.all_reduce_mean(x_sums_, [&] {
      mean_lower(s, problem, draw_lower(s, x_lower_), at_y_minus_at_z(momentum, x, y, z_),
                 {.x = hgx_change});
      if (x.f_sum_size() == 0) return;
      mean_upper(s, problem, s.draw(x_upper_), momentum.at(x, y), {.x = hfx_change});
    });
    x.remember();
    // hfx = track(hfx, grad_x f);   hgx = track(hgx, grad_x g(x, y) - grad_x g(x, z))
    // hf = hfx + lam hgx;   x+ = P_X(x - alpha hf)
    track_penalized_gradient(s, momentum, hfx_change, hgx_change);
    x.descend(s);
  }

  void state(StateList& list) override {
    Base::state(list);
    z_.state(list);
    hz_.state(list);
    hfy_.state(list);
    hfx_.state(list);
  }

  /// The answer's lower variable is z, because y has also been fitted to the upper level's rows.
  Answer<T> answer() const override { return {Base::answer().x, z_.now}; }

 private:
  T penalty(Index t) const { return options_.penalty * std::pow(1 + t / 1000.0, options_.growth); }

  /// Tracks hfx and hgx, and sets hf = hfx + lam hgx. It overwrites both changes.
  ///
  /// hgx is not stored, because a lazy x can only follow one estimate, which is hf. Since hgx
  /// equals (hf - hfx) / lam, its recursion is a recursion for hf with a rescaled momentum m:
  ///
  ///   hf+ = m hf + (hfx+ - m hfx) + lam+ hgx_change,      m = (1 - eta) lam+ / lam
  void track_penalized_gradient(StepContext& s, Momentum<T> momentum, View<T> hfx_change,
                                View<T> hgx_change) {
    const T lam = penalty(s.t), previous_lam = penalty(std::max<Index>(s.t - 1, 0));
    const Momentum<T> rescaled{momentum.factor * lam / previous_lam};
    s.apply_update({}, [&] {
      previous_hfx_ = hfx_.value;
      hfx_.track(momentum, hfx_change);
      hfx_change = hfx_.value - rescaled.factor * previous_hfx_;
    });
    x.track_hf(s, rescaled, hfx_change, lam, hgx_change, x_lower_);
  }

  const F2saOptions options_;
  Sampler lower_ = Base::lower_sampler("lower");
  Sampler upper_ = Base::upper_sampler("upper");
  Sampler x_lower_ = Base::lower_sampler("x_lower");
  Sampler x_upper_ = Base::upper_sampler("x_upper");
  Sums<T> y_sums_{y.size(), y.size(), y.size()};
  Sums<T> x_sums_{x.f_sum_size(), x.g_sum_size(x_lower_)};

  Iterate<T> z_{"z", y.size()};
  MomentumEstimator<T> hz_{"hz", y.size()};
  MomentumEstimator<T> hfy_{"hfy", y.size()};
  MomentumEstimator<T> hfx_{"hfx", x.f_sum_size()};
  Vector<T> previous_hfx_ = hfx_.value;
};

}  // namespace

SolverFactories read_f2sa(Options& option) {
  F2saOptions options{.inner_steps = 3, .growth = 1.0 / 7};
  options.declare(option);
  declare_inner_steps(option, options.inner_steps);
  return factories_of<F2sa>(options);
}

SolverFactories read_f3sa(Options& option) {
  F2saOptions options{.eta = 0.5, .growth = 0.2};
  options.declare(option);
  declare_eta(option, options.eta);
  return factories_of<F2sa>(options);
}

}  // namespace nestgrad
