// VRBO (Yang, Ji and Liang, 2021). It refreshes its estimates on large minibatches once a period,
// and in between corrects them after every move. With G = grad_x f - J N(grad_y f), where N is a
// Neumann series for H^-1:
//
//   on refresh:  hg = grad_y g,  hf = G
//   x+ = P_X(x - alpha hf)
//   K times:  hg += grad_y g(new) - grad_y g(old);  hf += G(new) - G(old);  y -= beta hg
//
// The old point is the last one at which the estimates were brought up to date.

#include "solvers/bilevel/neumann.h"

namespace nestgrad {
namespace {

struct VrboOptions {
  BilevelOptions common = {.alpha = 0.05};
  NeumannOptions neumann = {};
  Index inner_steps = 3;
  Index period = 3;
  Index refresh_batch = 0;

  void declare(Options& option) {
    common.declare(option);
    declare_inner_steps(option, inner_steps);
    neumann.declare(option);
    option("solver.period", period, kPositive, "Steps between refreshes");
    refresh_batch = std::min<Index>(8 * common.batch, kBatchSize.highest);
    option("solver.refresh_batch", refresh_batch, kBatchSize,
           "Rows in each minibatch of a refresh");
  }
};

template <class T>
class Vrbo final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::x, Base::y, Base::track_hg, Base::descend_y;

 public:
  Vrbo(BilevelProblem<T>& posed, const VrboOptions& options)
      : Base(posed, options.common), options_(options) {}

  void step(StepContext& s) override {
    if (s.t % options_.period == 0) {
      // hg = grad_y g;   hf = G
      track_hg(s, Momentum<T>::none(), refresh_lower_);
      refresh_neumann_.track_hf(s, Momentum<T>::none());
      x.remember();
      y.remember();
    }
    // x+ = P_X(x - alpha hf)
    x.descend(s);
    for (Index k = 0; k < options_.inner_steps; ++k) {
      // hg += grad_y g(new) - grad_y g(old);   hf += G(new) - G(old)
      track_hg(s, Momentum<T>::full(), lower_.in_round(k));
      neumann_.track_hf(s, Momentum<T>::full(), k);
      x.remember();
      y.remember();
      // y+ = y - beta hg
      descend_y(s);
    }
  }

 private:
  const VrboOptions options_;
  Sampler lower_ = Base::lower_sampler("lower");
  Sampler refresh_lower_ = Base::lower_sampler("refresh_lower", options_.refresh_batch);
  NeumannHypergradient<T> neumann_{*this, options_.neumann, {.with_momentum = true}};
  NeumannHypergradient<T> refresh_neumann_{
      *this, options_.neumann, {.prefix = "refresh_", .batch = options_.refresh_batch}};
};

}  // namespace

SolverFactories read_vrbo(Options& option) {
  return factories_of<Vrbo>(read_options<VrboOptions>(option));
}

}  // namespace nestgrad
