// CODA-Primal+ (Deng, Qiao and Mahdavi), which runs CODA-SCSC+ in stages. It refreshes its
// estimates on large minibatches once a period, and in between corrects them on small ones. So
// track() has eta = 1 in a step that refreshes, and eta = 0 in the others.
//
//   draw Z;   D = g(x) - g(x_old);   u = track(u, g);   z+ = (1 - beta) (z + D) + beta u
//   draw Y;   q+ = track(q, Gy), from (x_old, z, y_old) to (x, z+, y)
//             y+ = the proximal map of eta_y r, at y + eta_y (2 q+ - q)
//   draw X;   p+ = track(p, Gx), from (x_old, z, y) to (x, z+, y+)
//             x+ = P_X(x - eta_x (p+ + grad h(x) + prox (x - x_k)))
//
// At the end of a stage, (x, y) and the anchor x_k move to the mean of the stage's iterates.

#include "solvers/compositional/compositional_solver.h"
#include "solvers/compositional/dual_prox.h"

namespace nestgrad {
namespace {

struct CodaPrimalPlusOptions {
  CompositionalOptions common{.eta_x = 0.05, .eta_y = 0.05};
  Stages stages = {};
  Index period = 8;
  Index refresh_batch = 0;
  double smoothing = 0;

  void declare(Options& option) {
    common.declare(option);
    stages.declare(option, kNonNegative, common.eta_x.value);
    option("solver.period", period, kPositive, "Steps between refreshes");
    refresh_batch = common.large_batch;
    option("solver.refresh_batch", refresh_batch, kBatchSize,
           "Rows in each minibatch of a refresh");
    option("solver.dual_smoothing", smoothing, kNonNegative,
           "Adds this times |y - y_0|^2 to r, for a problem that is not strongly concave in y");
  }
};

template <class T>
class CodaPrimalPlus final : public CompositionalSolver<T> {
  using Base = CompositionalSolver<T>;
  using Base::at_now_and_old, Base::descend_x;
  using Base::problem, Base::layout, Base::common, Base::x, Base::y, Base::z, Base::z_variable;

 public:
  CodaPrimalPlus(CompositionalProblem<T>& posed, const CodaPrimalPlusOptions& options)
      : Base(posed, options.common), options_(options) {}

  void place(const StepContext& s) override {
    Base::place(s);
    z_old_ = u_.value = z.value;
    z_sums_ = Sums<T>({z.value.size(), z.value.size()}, Base::z_has_blocks());
  }

  void start(StepContext& s) override {
    Base::start(s);
    x_anchor_ = x.now;
    y_start_ = y.now;
  }

  void step(StepContext& s) override {
    const Index k = options_.stages.steps > 0 ? s.t % options_.stages.steps : s.t;
    const bool refresh = k % options_.period == 0;
    const auto momentum = refresh ? Momentum<T>::none() : Momentum<T>::full();
    Samplers& samplers = refresh ? large_ : small_;
    const T beta = common.beta(s.t);
    View<T> difference = z_sums_[0], g = z_sums_[1], q_change = y_sums_[0], p_change = x_sums_[0];

    // draw Z;   D = g(x) - g(x_old). Only a refresh needs g(x) itself, and otherwise g stays zero.
    s.all_reduce_mean(z_sums_, [&] {
      const Batch batch = s.draw(samplers.z);
      if (!refresh) return mean_inner(s, problem, batch, momentum.at(x, y), difference);
      mean_inner(s, problem, batch, at_point(x.now, y.now), g);
      difference = g;
      mean_inner(s, problem, batch, at_point(x.old, y.old, -1), difference);
    });
    z_old_ = z.value;
    s.apply_update({z_variable()}, [&] {
      // u = g(x) on refresh, else u + D
      u_.value += difference;
      u_.track(momentum, g);
      // z+ = (1 - beta) (z + D) + beta u
      z.value += difference;
      z.average(beta, u_.value);
    });

    // draw Y;   q+ = track(q, Gy), and a stage starts with q = q+
    s.all_reduce_mean(y_sums_, [&] {
      const Batch batch = s.draw(samplers.y);
      unused_.setZero();
      at_now_and_old(momentum, z_old_, [&](const Vector<T>& at_z, const Point<T>& point) {
        mean_dual(s, problem, batch, at_z, point, unused_, q_change);
      });
    });
    y.remember();
    s.apply_update({y}, [&] {
      q_old_ = q_.value;
      q_.track(momentum, q_change);
      if (k == 0) q_old_ = q_.value;
      // y+ = the proximal map of eta_y r, at y + eta_y (2 q+ - q)
      ascend_y_with_extrapolation(common.eta_y(s.t));
    });

    // draw X;   p+ = track(p, Gx)
    s.all_reduce_mean(x_sums_, [&] {
      const PairedBatch pairs(s, samplers.x);
      at_now_and_old(momentum, z_old_, [&](const Vector<T>& at_z, const Point<T>& point) {
        mean_chain(s, problem, pairs, at_z, point, {.x = p_change});
      });
    });
    x.remember();
    s.apply_update({x}, [&] {
      p_.track(momentum, p_change);
      // x+ = P_X(x - eta_x (p+ + grad h(x) + prox (x - x_k)))
      View<T> gx = p_change;  // The sum is free to be reused.
      gx = p_.value;
      descend_x(s, gx, static_cast<T>(options_.stages.prox), x_anchor_);
      x_mean_.average(T{1} / (k + 1), x.now);
      y_mean_.average(T{1} / (k + 1), y.now);
    });
    if (options_.stages.ends_at(s.t)) end_stage(s);
  }

  void state(StateList& list) override {
    Base::state(list);
    Base::state_like_z(list, u_);
    for (MomentumEstimator<T>* estimate : {&p_, &q_, &x_mean_, &y_mean_}) estimate->state(list);
    list("x_anchor", x_anchor_);
    list("y_start", y_start_);
  }

  /// A sampled output picks the end of a stage, or any iterate if there is only one stage.
  double sampling_weight(Index steps) const override {
    return steps > 0 && (options_.stages.steps == 0 || options_.stages.ends_at(steps - 1)) ? 1 : 0;
  }

 private:
  /// The samplers of the minibatches Z, Y and X.
  struct Samplers {
    Samplers(const CompositionalLayout& layout, Index inner_rows, Index rows)
        : z(sampler_for(layout, "Z", layout.inner_rows, inner_rows)),
          y(sampler_for(layout, "Y_zeta", layout.outer_rows, rows)),
          x("X", layout, rows) {}

    Sampler z, y;
    PairedSampler x;
  };

  /// The term smoothing |y - y_0|^2 of r is quadratic, so it only shifts the target of the proximal
  /// map and shortens its step.
  void ascend_y_with_extrapolation(T eta) {
    const T pull = 2 * eta * options_.smoothing;
    target_ = (y.now + eta * (2 * q_.value - q_old_) + pull * y_start_) / (1 + pull);
    proximal_map_(eta / (1 + pull), target_, y.now);
  }

  void end_stage(StepContext& s) {
    s.apply_update({x, y}, [&] {
      x.now = x_mean_.value;
      y.now = y_mean_.value;
      // A mean of feasible points is feasible, so these projections only undo rounding errors.
      layout.x_set.project(x.now);
      layout.y_set.project(y.now);
      x_anchor_ = x.now;
    });
  }

  const CodaPrimalPlusOptions options_;
  DualProx<T> proximal_map_{problem};
  Samplers small_{layout, common.inner_batch, common.batch};
  Samplers large_{layout, options_.refresh_batch, options_.refresh_batch};
  Sums<T> z_sums_{0, 0}, y_sums_{y.size()}, x_sums_{x.size()};

  /// The estimates of g, Gy and Gx. Like z, u gets its size in `place`.
  MomentumEstimator<T> u_{"u", 0}, q_{"q", y.size()}, p_{"p", x.size()};
  /// The means of the present stage's iterates.
  MomentumEstimator<T> x_mean_{"x_mean", x.size()}, y_mean_{"y_mean", y.size()};
  Vector<T> x_anchor_ = x.now, y_start_ = y.now;

  /// These are not needed between steps.
  Vector<T> z_old_, q_old_ = y.now, target_ = y.now, unused_ = Vector<T>::Zero(layout.z_size);
};

}  // namespace

SolverFactories read_coda_primal_plus(Options& option) {
  return factories_of<CodaPrimalPlus>(read_options<CodaPrimalPlusOptions>(option));
}

}  // namespace nestgrad
