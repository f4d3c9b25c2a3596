// F2SA and F3SA (Kwon, Kwon, Wright and Nowak, 2023): z minimizes g, and y minimizes f + lam g, for
// a penalty lam that grows. F3SA has K = 1, and tracks every gradient.
//
//   K times:  z -= z_ratio beta grad_y g(x, z);   y -= beta (grad_y f / lam + grad_y g)(x, y)
//   x+ = P_X(x - alpha (grad_x f(x, y) + lam (grad_x g(x, y) - grad_x g(x, z))))
//
// y and z see the same rows of g, whose noise lam would otherwise multiply.

#include <cmath>

#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct PenaltyOptions {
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

template <class T>
class Penalty final : public BilevelSolver<T> {
  using BilevelSolver<T>::b;

 public:
  Penalty(BilevelProblem<T>& problem, const PenaltyOptions& options)
      : BilevelSolver<T>(problem, options.common), options_(options) {}

  void start(StepContext& s) override {
    b.start(s);
    z_ = z_old_ = b.y;
    for (Vector<T>* vector : {&hz_, &hfy_, &hfx_}) vector->setZero();
  }

  void step(StepContext& s) override {
    const T keep = s.t == 0 ? 0 : 1 - options_.eta(s.t), beta = b.options.beta(s.t);
    const T lam = penalty(s.t);
    Vector<T>&x = b.x, &x_old = b.x_old, &y = b.y, &y_old = b.y_old;

    for (Index k = 0; k < options_.inner_steps; ++k) {
      View<T> dz = in_y_[0], dg = in_y_[1], df = in_y_[2];
      s.all_reduce_mean(in_y_, [&] {
        const Batch lower = b.draw_lower(s, lower_.in_round(k)), upper = s.draw(upper_.in_round(k));
        mean_lower(s, b.problem, lower, {{1, x, z_}, {-keep, x_old, z_old_}}, {.y = dz});
        mean_lower(s, b.problem, lower, {{1, x, y}, {-keep, x_old, y_old}}, {.y = dg});
        mean_upper(s, b.problem, upper, {{1, x, y}, {-keep, x_old, y_old}}, {.y = df});
      });
      y_old = y, z_old_ = z_;
      s.apply_update({{"y", y}, {"z", z_}}, [&] {
        hz_ = keep * hz_ + dz, b.hg = keep * b.hg + dg, hfy_ = keep * hfy_ + df;
        z_ -= static_cast<T>(options_.z_ratio) * beta * hz_;
        y -= beta * (hfy_ / lam + b.hg);
      });
    }

    View<T> df = in_x_[0], dg = in_x_[1];
    s.all_reduce_mean(in_x_, [&] {
      mean_lower(s, b.problem, b.draw_lower(s, x_lower_),
                 {{1, x, y}, {-1, x, z_}, {-keep, x_old, y_old}, {keep, x_old, z_old_}}, {.x = dg});
      if (df.size() == 0) return;
      mean_upper(s, b.problem, s.draw(x_upper_), {{1, x, y}, {-keep, x_old, y_old}}, {.x = df});
    });
    b.remember_x();
    // hf is hfx plus lam times g's part. It is rescaled for the new lam, and df makes up for hfx.
    const T rescaled = s.t == 0 ? 0 : keep * lam / penalty(s.t - 1);
    s.apply_update({}, [&] {
      df += keep * hfx_;
      df.swap(hfx_);
      df = hfx_ - rescaled * df;
    });
    b.track_x(s, rescaled, df, x_lower_, lam, dg);
    b.move_x(s);
  }

  void state(StateList& list) override {
    b.state(list);
    list("z", z_), list("z_old", z_old_), list("hz", hz_);
    list("hfy", hfy_), list("hfx", hfx_);
  }

  /// y has seen the upper level's rows, so it is z that estimates y*(x).
  Answer<T> answer() const override { return {BilevelSolver<T>::answer().x, z_}; }

 private:
  T penalty(Index t) const { return options_.penalty * std::pow(1 + t / 1000.0, options_.growth); }

  const PenaltyOptions options_;
  Sampler lower_ = b.lower_rows("lower", b.options.batch);
  Sampler upper_ = b.upper_rows("upper", b.options.batch);
  Sampler x_lower_ = b.lower_rows("x_lower", b.options.batch);
  Sampler x_upper_ = b.upper_rows("x_upper", b.options.batch);
  Sums<T> in_y_{b.y.size(), b.y.size(), b.y.size()};
  Sums<T> in_x_{b.upper_x_size(), b.lower_x_size(x_lower_)};
  Vector<T> z_ = b.y, z_old_ = z_, hz_ = z_, hfy_ = z_;
  Vector<T> hfx_ = b.x.head(b.upper_x_size());
};

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> f2sa(Options& option) {
  PenaltyOptions options{.inner_steps = 3, .growth = 1.0 / 7};
  options.declare(option);
  declare_inner_steps(option, options.inner_steps);
  return factory_of<Penalty, T, BilevelProblem>(options);
}

template <class T>
SolverFactory<T, BilevelProblem> f3sa(Options& option) {
  PenaltyOptions options{.eta = 0.5, .growth = 0.2};
  options.declare(option);
  declare_eta(option, options.eta);
  return factory_of<Penalty, T, BilevelProblem>(options);
}

template SolverFactory<float, BilevelProblem> f2sa(Options&);
template SolverFactory<double, BilevelProblem> f2sa(Options&);
template SolverFactory<float, BilevelProblem> f3sa(Options&);
template SolverFactory<double, BilevelProblem> f3sa(Options&);

}  // namespace nestgrad
