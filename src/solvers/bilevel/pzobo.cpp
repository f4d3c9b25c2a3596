// PZOBO-S (Sow, Ji and Liang, 2022). It estimates how y responds to x from a finite difference
// along one random direction u, and so needs no second derivatives.
//
//   u ~ N(0, I)
//   from y, take K steps on the same rows: at x, which gives y+, and at x + mu u, which gives y'
//   x+ = P_X(x - alpha (grad_x f + <(y' - y+) / mu, grad_y f> u))

#include "solvers/bilevel/bilevel_solver.h"

namespace nestgrad {
namespace {

struct PzoboOptions {
  BilevelOptions common = {.x_may_be_lazy = false};
  Index inner_steps = 10;
  double mu = 0.01;
  bool unit_direction = false;

  void declare(Options& option) {
    common.declare(option);
    declare_inner_steps(option, inner_steps);
    option("solver.mu", mu, kPositive,
           "The finite difference moves x by this times the random direction u");
    option("solver.unit_direction", unit_direction,
           "Scale u to length 1, which divides the estimate of y's response by the dimension of x");
  }
};

template <class T>
class Pzobo final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::problem, Base::x, Base::y, Base::hg, Base::descend_y;

 public:
  Pzobo(BilevelProblem<T>& posed, const PzoboOptions& options)
      : Base(posed, options.common), options_(options) {}

  void step(StepContext& s) override {
    const T mu = options_.mu, beta = options_.common.beta(s.t);

    // u ~ N(0, I);   x' = x + mu u;   y' = y
    Random random = s.random("direction");
    for (T& entry : u_) entry = static_cast<T>(random.normal());
    if (options_.unit_direction) u_.normalize();
    perturbed_x_ = x.now + mu * u_;
    perturbed_y_ = y.now;

    for (Index k = 0; k < options_.inner_steps; ++k) {
      View<T> gradient = g_sums_[0], perturbed_gradient = g_sums_[1];
      s.all_reduce_mean(g_sums_, [&] {
        const Batch batch = s.draw(lower_.in_round(k));
        mean_lower(s, problem, batch, at_point(x.now, y.now), {.y = gradient});
        mean_lower(s, problem, batch, at_point(perturbed_x_, perturbed_y_),
                   {.y = perturbed_gradient});
      });
      // y -= beta grad_y g(x, y)
      s.apply_update({}, [&] { hg.value = gradient; });
      descend_y(s);
      // y' -= beta grad_y g(x', y')
      s.apply_update({{"y", perturbed_y_}}, [&] { perturbed_y_ -= beta * perturbed_gradient; });
    }

    View<T> grad_x_f = f_sums_[0], grad_y_f = f_sums_[1];
    s.all_reduce_mean(f_sums_, [&] {
      mean_upper(s, problem, s.draw(upper_), at_point(x.now, y.now), {grad_x_f, grad_y_f});
    });
    // hf = <(y' - y) / mu, grad_y f> u + grad_x f;   x+ = P_X(x - alpha hf)
    s.apply_update({}, [&] {
      x.hf() = (perturbed_y_ - y.now).dot(grad_y_f) / mu * u_;
      if (x.f_sum_size() > 0) x.hf() += grad_x_f;
    });
    x.descend(s);
  }

 private:
  const PzoboOptions options_;
  Sampler lower_ = Base::lower_sampler("lower");
  Sampler upper_ = Base::upper_sampler("upper");
  Sums<T> g_sums_{y.size(), y.size()};
  Sums<T> f_sums_{x.f_sum_size(), y.size()};

  Vector<T> u_ = Vector<T>::Zero(x.size());
  Vector<T> perturbed_x_ = Vector<T>::Zero(x.size());
  Vector<T> perturbed_y_ = Vector<T>::Zero(y.size());
};

}  // namespace

SolverFactories read_pzobo_s(Options& option) {
  return factories_of<Pzobo>(read_options<PzoboOptions>(option));
}

}  // namespace nestgrad
