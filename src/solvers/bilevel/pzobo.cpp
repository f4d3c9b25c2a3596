// PZOBO-S (Sow, Ji and Liang, 2022): the response of y to x, from a difference along one direction.
//
//   u ~ N(0, I);   from y, K steps on the same rows: at x to y+, and at x + mu u to y'
//   x+ = P_X(x - alpha (grad_x f + <(y' - y+) / mu, grad_y f> u))

#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct PzoboOptions {
  BilevelOptions common = {.tracks_x = false};
  Index inner_steps = 10;
  double mu = 0.01;
  bool unit = false;

  void declare(Options& option) {
    common.declare(option);
    declare_inner_steps(option, inner_steps);
    option("solver.mu", mu, kPositive, "x is shaken by this times the direction u");
    option("solver.unit_direction", unit,
           "Give u the length 1, which shrinks y's response by the size of x");
  }
};

template <class T>
class Pzobo final : public BilevelSolver<T> {
  using BilevelSolver<T>::b;

 public:
  Pzobo(BilevelProblem<T>& problem, const PzoboOptions& options)
      : BilevelSolver<T>(problem, options.common), options_(options) {}

  void step(StepContext& s) override {
    const T mu = options_.mu;
    Random random = s.random("direction");
    for (T& entry : u_) entry = static_cast<T>(random.normal());
    if (options_.unit) u_.normalize();
    x_shaken_ = b.x + mu * u_;
    y_shaken_ = b.y;

    for (Index k = 0; k < options_.inner_steps; ++k) {
      s.all_reduce_mean(slopes_, [&] {
        const Batch batch = s.draw(lower_.in_round(k));
        mean_lower(s, b.problem, batch, {{1, b.x, b.y}}, {.y = slopes_[0]});
        mean_lower(s, b.problem, batch, {{1, x_shaken_, y_shaken_}}, {.y = slopes_[1]});
      });
      s.apply_update({{"y", b.y}, {"y", y_shaken_}}, [&] {
        b.hg = slopes_[0];
        b.move_y(s);
        y_shaken_ -= static_cast<T>(b.options.beta(s.t)) * slopes_[1];
      });
    }

    s.all_reduce_mean(of_f_, [&] {
      mean_upper(s, b.problem, s.draw(upper_), {{1, b.x, b.y}}, {of_f_[0], of_f_[1]});
    });
    s.apply_update({}, [&] {
      b.hf = (y_shaken_ - b.y).dot(of_f_[1]) / mu * u_;
      if (b.upper_x_size() > 0) b.hf += of_f_[0];
    });
    b.move_x(s);
  }

 private:
  const PzoboOptions options_;
  Sampler lower_ = b.lower_rows("lower", b.options.batch);
  Sampler upper_ = b.upper_rows("upper", b.options.batch);
  Sums<T> slopes_{b.y.size(), b.y.size()}, of_f_{b.upper_x_size(), b.y.size()};
  Vector<T> u_ = b.x, x_shaken_ = b.x, y_shaken_ = b.y;
};

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> pzobo_s(Options& option) {
  return factory_of<Pzobo, T, BilevelProblem>(read_options<PzoboOptions>(option));
}

template SolverFactory<float, BilevelProblem> pzobo_s(Options&);
template SolverFactory<double, BilevelProblem> pzobo_s(Options&);

}  // namespace nestgrad
