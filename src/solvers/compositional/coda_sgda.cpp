// CODA-Primal, CODA-Dual, CODA-SCSC and CODA-PD (Deng, Qiao and Mahdavi), which share one step and
// differ in which of its terms they use. (x_k, y_k) is the anchor of the present stage.
//
//   draw M;   z = track(z, g), with the weight beta
//   draw B;   x+ = P_X(x - eta_x (Gx + grad h(x) + alpha x + prox (x - x_k)))
//             y+ = P_Y(y + eta_y (Gy - grad r(y)           - prox (y - y_k)))
//
// Plain stochastic gradient descent ascent (SGDA) is this step with beta = 1. Its z is then one
// minibatch's mean of g, which biases the gradient wherever f is not linear in z.

#include <algorithm>
#include <cmath>

#include "solvers/compositional/compositional_solver.h"

namespace nestgrad {
namespace {

struct CodaOptions {
  CompositionalOptions common = {};
  Schedule alpha = 0;
  Stages stages = {};
  /// With stages, a sampled output picks anchor k with the weight (k + 1) to this power.
  double anchor_power = 0.5;
};

template <class T>
class Coda final : public CompositionalSolver<T> {
  using Base = CompositionalSolver<T>;
  using Base::layout, Base::common, Base::x, Base::y, Base::z;
  using Base::track_z, Base::gradient_mean, Base::descend_x, Base::ascend_y;

 public:
  Coda(CompositionalProblem<T>& posed, const CodaOptions& options)
      : Base(posed, options.common), options_(options) {}

  void start(StepContext& s) override {
    Base::start(s);
    move_anchor();
  }

  void step(StepContext& s) override {
    const T alpha = options_.alpha(s.t), prox = options_.stages.prox;

    // draw M;   z = track(z, g)
    track_z(s, inner_);
    // draw B;   (Gx, Gy) at the new z
    Gradient<T> gradient = gradient_mean(s, pairs_, z.value);
    x.remember();
    y.remember();
    s.apply_update({x, y}, [&] {
      // x+ = P_X(x - eta_x (Gx + grad h(x) + alpha x + prox (x - x_k)))
      if (alpha != 0) wide(gradient.x) += alpha * x.now;
      descend_x(s, gradient.x, prox, x_anchor_);
      // y+ = P_Y(y + eta_y (Gy - grad r(y) - prox (y - y_k)))
      if (prox != 0) wide(gradient.y) -= prox * (y.now - y_anchor_);
      ascend_y(s, gradient.y);
    });
    if (options_.stages.ends_at(s.t)) move_anchor();
  }

  bool keeps_vectors_on_device() const override { return true; }

  void state(StateList& list) override {
    Base::state(list);
    if (!has_anchor()) return;
    list("x_anchor", x_anchor_);
    list("y_anchor", y_anchor_);
  }

  double sampling_weight(Index steps) const override {
    const Index stage_steps = options_.stages.steps;
    if (stage_steps == 0) return Base::sampling_weight(steps);
    const Index k = steps / stage_steps;
    return steps % stage_steps == 0 ? std::pow(k + 1, options_.anchor_power) : 0;
  }

 private:
  bool has_anchor() const { return options_.stages.prox != 0; }

  void move_anchor() {
    if (!has_anchor()) return;
    wide(x_anchor_) = x.now;
    wide(y_anchor_) = y.now;
  }

  const CodaOptions options_;
  Sampler inner_ = sampler_for(layout, "M", layout.inner_rows, common.inner_batch);
  PairedSampler pairs_{"B", layout, common.batch};
  Vector<T> x_anchor_ = Vector<T>::Zero(has_anchor() ? x.size() : 0);
  Vector<T> y_anchor_ = Vector<T>::Zero(has_anchor() ? y.size() : 0);
};

}  // namespace

SolverFactories read_coda_primal(Options& option) {
  return factories_of<Coda>(CodaOptions{.common = read_options<CompositionalOptions>(option)});
}

SolverFactories read_coda_dual(Options& option) {
  CodaOptions options{.common = {.eta_x = 0.1, .eta_y = 0.01, .beta = 0.1}};
  options.common.declare(option);
  option("solver.alpha", options.alpha, kNonNegative,
         "Adds alpha / 2 |x|^2, for a problem that is not strongly convex in x");
  return factories_of<Coda>(options);
}

SolverFactories read_coda_scsc(Options& option) {
  CodaOptions options{.common = {.eta_x = 0.05, .eta_y = 0.05}};
  options.common.declare(option);
  option("solver.prox", options.stages.prox, kNonNegative, "The pull toward the starting point");
  return factories_of<Coda>(options);
}

SolverFactories read_coda_pd(Options& option) {
  CodaOptions options{.common = {.eta_x = 0.05, .eta_y = 0.05}};
  options.common.declare(option);
  options.stages.declare(option, kPositive,
                         std::max(options.common.eta_x.value, options.common.eta_y.value));
  option("solver.anchor_power", options.anchor_power, {0, 1, true, true},
         "A sampled output is anchor k with a weight of (k + 1) to this power");
  return factories_of<Coda>(options);
}

SolverFactories read_sgda(Options& option) {
  CodaOptions options{.common = {.beta = 1}};
  options.common.declare(option, /*with_beta=*/false);
  return factories_of<Coda>(options);
}

}  // namespace nestgrad
