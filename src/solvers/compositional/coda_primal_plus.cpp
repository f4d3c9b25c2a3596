// CODA-Primal+ (Deng, Qiao and Mahdavi): stages of CODA-SCSC+, whose estimates are refreshed on
// large minibatches once a period, and in between only corrected.
//
//   D = g(x) - g(x_old);   u = g(x), or u + D;   z+ = (1 - beta) (z + D) + beta u
//   q+ = Gy(x, z+, y), or that + q - Gy(x_old, z, y_old);   y+ = prox_r(y + eta_y (2 q+ - q))
//   p+ = Gx(x, z+, y+), or that + p - Gx(x_old, z, y);      x+ = P_X(x - eta_x (p+ + grad h +
//   pull))
//
// A stage ends by moving (x, y) and the anchor to the mean of its iterates.

#include "solvers/compositional/compositional_solver.h"
#include "solvers/compositional/dual_prox.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct PlusOptions {
  CodaOptions coda{.eta_x = 0.05, .eta_y = 0.05};
  Stages stages = {};
  Index period = 8;
  Index refresh_batch = 0;
  double smoothing = 0;

  void declare(Options& option) {
    coda.declare(option);
    stages.declare(option, kNonNegative, coda.eta_x.value);
    option("solver.period", period, kPositive, "Steps between refreshes");
    refresh_batch = coda.large_batch;
    option("solver.refresh_batch", refresh_batch, kBatchSize,
           "Rows in each minibatch of a refresh");
    option("solver.dual_smoothing", smoothing, kNonNegative,
           "Adds this times |y - y_0|^2 to r, for a problem that is not strongly concave in y");
  }
};

template <class T>
class CodaPrimalPlus final : public Solver<T> {
 public:
  CodaPrimalPlus(CompositionalProblem<T>& problem, const PlusOptions& options)
      : c_(problem, options.coda), options_(options), prox_(problem) {}

  void place(const StepContext& s) override {
    c_.place(s);
    z_old_ = u_ = c_.z;
    inner_ = Sums<T>({c_.z.size(), c_.z.size()}, c_.owns_z());
  }

  void start(StepContext& s) override {
    c_.start(s);
    x_anchor_ = c_.x;
    y_start_ = c_.y;
  }

  void step(StepContext& s) override {
    const Index k = options_.stages.steps > 0 ? s.t % options_.stages.steps : s.t;
    const bool refresh = k % options_.period == 0;
    const T beta = c_.options.beta(s.t), carry = refresh ? 0 : 1;
    Draws& draws = refresh ? large_ : small_;
    CompositionalProblem<T>& problem = c_.problem;
    Vector<T>&x = c_.x, &x_old = c_.x_old, &y = c_.y, &y_old = c_.y_old, &z = c_.z;
    View<T> d = inner_[0], g = inner_[1], dq = dual_[0], dp = primal_[0];

    s.all_reduce_mean(inner_, [&] {
      const Batch batch = s.draw(draws.z);
      if (!refresh) return mean_inner(s, problem, batch, {{1, x, y}, {-1, x_old, y_old}}, d);
      mean_inner(s, problem, batch, {{1, x, y}}, g);
      mean_inner(s, problem, batch, {{-1, x_old, y_old}}, d = g);
    });
    z_old_ = z;
    s.apply_update({c_.like_z("z", z)}, [&] {
      u_ = carry * (u_ + d) + g;
      z = (1 - beta) * (z + d) + beta * u_;
    });

    s.all_reduce_mean(dual_, [&] {
      const Batch batch = s.draw(draws.y);
      mean_dual(s, problem, batch, z, {1, x, y}, unused_.setZero(), dq);
      if (!refresh) mean_dual(s, problem, batch, z_old_, {-1, x_old, y_old}, unused_, dq);
    });
    y_old = y;
    s.apply_update({{"y", y}}, [&] {
      dq += carry * q_;
      if (k == 0) q_ = dq;
      const T eta = c_.options.eta_y(s.t), pull = 2 * eta * options_.smoothing;
      target_ = (y + eta * (2 * dq - q_) + pull * y_start_) / (1 + pull);
      prox_(eta / (1 + pull), target_, y);
      q_ = dq;
    });

    s.all_reduce_mean(primal_, [&] {
      const PairedBatch pairs(s, draws.x);
      mean_chain(s, problem, pairs, z, {1, x, y}, {.x = dp});
      if (!refresh) mean_chain(s, problem, pairs, z_old_, {-1, x_old, y_old}, {.x = dp});
    });
    x_old = x;
    s.apply_update({{"x", x}}, [&] {
      p_ = carry * p_ + dp;
      c_.descend(s, dp = p_, static_cast<T>(options_.stages.prox), x_anchor_);
      const T share = T{1} / (k + 1);
      x_mean_ = (1 - share) * x_mean_ + share * x;
      y_mean_ = (1 - share) * y_mean_ + share * y;
    });
    if (options_.stages.ends_at(s.t)) end_stage(s);
  }

  void state(StateList& list) override {
    c_.state(list);
    c_.list_like_z(list, "u", u_);
    list("p", p_), list("q", q_), list("x_anchor", x_anchor_), list("y_start", y_start_);
    list("x_mean", x_mean_), list("y_mean", y_mean_);
  }

  Metrics measure(StepContext& s) override { return c_.stationarity(s); }
  Answer<T> answer() const override { return c_.answer(); }

  double sampling_weight(Index steps) const override {
    return steps > 0 && (options_.stages.steps == 0 || options_.stages.ends_at(steps - 1)) ? 1 : 0;
  }

 private:
  struct Draws {
    Draws(const CompositionalLayout& layout, Index inner_rows, Index rows)
        : z(sampler_for(layout, "Z", layout.inner_rows, inner_rows)),
          y(sampler_for(layout, "Y_zeta", layout.outer_rows, rows)),
          x("X", layout, rows) {}

    Sampler z, y;
    PairedSampler x;
  };

  void end_stage(StepContext& s) {
    s.apply_update({{"x", c_.x}, {"y", c_.y}}, [&] {
      c_.layout.x_set.project(c_.x = x_mean_);  // The means are feasible but for rounding.
      c_.layout.y_set.project(c_.y = y_mean_);
      x_anchor_ = c_.x;
    });
  }

  CodaState<T> c_;
  const PlusOptions options_;
  DualProx<T> prox_;
  Draws small_{c_.layout, c_.options.inner_batch, c_.options.batch};
  Draws large_{c_.layout, options_.refresh_batch, options_.refresh_batch};
  Sums<T> inner_{0, 0}, dual_{c_.y.size()}, primal_{c_.x.size()};

  Vector<T> z_old_, u_, unused_ = Vector<T>::Zero(c_.layout.z_size);
  Vector<T> p_ = c_.x, x_anchor_ = c_.x, x_mean_ = c_.x;
  Vector<T> q_ = c_.y, y_start_ = c_.y, y_mean_ = c_.y, target_ = c_.y;
};

}  // namespace

template <class T>
SolverFactory<T, CompositionalProblem> coda_primal_plus(Options& option) {
  return factory_of<CodaPrimalPlus, T, CompositionalProblem>(read_options<PlusOptions>(option));
}

template SolverFactory<float, CompositionalProblem> coda_primal_plus(Options&);
template SolverFactory<double, CompositionalProblem> coda_primal_plus(Options&);

}  // namespace nestgrad
