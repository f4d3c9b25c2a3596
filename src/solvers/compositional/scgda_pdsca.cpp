// SCGDA (Gao, Wang, Luo and Shi, 2021) and PDSCA (Yuan, Guo, Chawla and Yang, 2022). Their z is a
// moving average of g, which lags behind x. SCGDA has eta = 1, and PDSCA has relaxation = 1.
//
//   z = (1 - beta) z + beta g(x)          m = (1 - eta) m + eta Gx
//   x+ = P_X(x - eta_x (m + grad h))      y+ = y + relaxation (P_Y(y + eta_y (Gy - grad r)) - y)

#include "solvers/compositional/compositional_solver.h"

namespace nestgrad {
namespace {

struct ScgdaOptions {
  CompositionalOptions common = {};
  Schedule eta = 1;
  double relaxation = 1;
};

template <class T>
class Scgda final : public CompositionalSolver<T> {
  using Base = CompositionalSolver<T>;
  using Base::inner_mean, Base::gradient_mean, Base::descend_x, Base::ascend_y;
  using Base::layout, Base::common, Base::x, Base::y, Base::z, Base::z_variable;

 public:
  Scgda(CompositionalProblem<T>& posed, const ScgdaOptions& options)
      : Base(posed, options.common), options_(options) {}

  void start(StepContext& s) override {
    Base::start(s);
    gx_average_.reset();
  }

  void step(StepContext& s) override {
    // draw M;   z = (1 - beta) z + beta g(x)
    const View<T> g = inner_mean(s, inner_);
    s.apply_update({z_variable()}, [&] { z.average(common.beta(s.t), g); });

    // draw B;   (Gx, Gy) at the new z
    Gradient<T> gradient = gradient_mean(s, pairs_, z.value);
    s.apply_update({x, y}, [&] {
      // m = (1 - eta) m + eta Gx;   x+ = P_X(x - eta_x (m + grad h))
      gx_average_.average(new_batch_weight(s.t, options_.eta), gradient.x);
      gradient.x = gx_average_.value;
      descend_x(s, gradient.x);
      // y+ = y + relaxation (P_Y(y + eta_y (Gy - grad r)) - y)
      ascend_y(s, gradient.y, options_.relaxation);
    });
  }

  void state(StateList& list) override {
    Base::state(list);
    gx_average_.state(list);
  }

 private:
  const ScgdaOptions options_;
  Sampler inner_ = sampler_for(layout, "M", layout.inner_rows, common.inner_batch);
  PairedSampler pairs_{"B", layout, common.batch};
  MomentumEstimator<T> gx_average_{"m", x.size()};
};

}  // namespace

SolverFactories read_scgda(Options& option) {
  ScgdaOptions options{.relaxation = 0.5};
  options.common.declare(option);
  option("solver.relaxation", options.relaxation, kWeight,
         "The fraction of its projected step that y takes");
  return factories_of<Scgda>(options);
}

SolverFactories read_pdsca(Options& option) {
  ScgdaOptions options{.eta = 0.1};
  options.common.declare(option);
  declare_gradient_weight(option, options.eta);
  return factories_of<Scgda>(options);
}

}  // namespace nestgrad
