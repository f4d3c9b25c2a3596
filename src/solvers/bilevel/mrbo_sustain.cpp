// MRBO (Yang, Ji and Liang, 2021) and SUSTAIN (Khanduri, Zeng, Hong, Wai, Wang and Yang, 2021).
// Both estimates are taken at the same point, and then both variables move.
//
//   hg = track(hg, grad_y g)                        y+ = y - beta hg
//   hf = track(hf, grad_x f - J N(grad_y f))        x+ = P_X(x - alpha hf)
//
// N is a Neumann series for H^-1. MRBO sums its terms, and SUSTAIN takes one term at random.

#include "solvers/bilevel/neumann.h"

namespace nestgrad {
namespace {

struct MrboOptions {
  BilevelOptions common = {};
  NeumannOptions neumann = {};
  Schedule eta = 0.5;
};

template <class T>
class Mrbo final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::x, Base::y, Base::track_hg, Base::descend_y;

 public:
  Mrbo(BilevelProblem<T>& posed, const MrboOptions& options)
      : Base(posed, options.common), options_(options) {}

  void step(StepContext& s) override {
    const auto momentum = Momentum<T>::at_step(s.t, options_.eta);
    // hg = track(hg, grad_y g)
    track_hg(s, momentum, lower_);
    // hf = track(hf, grad_x f - J N(grad_y f))
    neumann_.track_hf(s, momentum);
    x.remember();
    y.remember();
    // y+ = y - beta hg;   x+ = P_X(x - alpha hf)
    descend_y(s);
    x.descend(s);
  }

 private:
  const MrboOptions options_;
  Sampler lower_ = Base::lower_sampler("lower");
  NeumannHypergradient<T> neumann_{*this, options_.neumann, {.with_momentum = true}};
};

SolverFactories read_mrbo_with(Options& option, NeumannSeries series) {
  MrboOptions options{.neumann = {series}};
  options.common.declare(option);
  declare_eta(option, options.eta);
  options.neumann.declare(option);
  return factories_of<Mrbo>(options);
}

}  // namespace

SolverFactories read_mrbo(Options& option) { return read_mrbo_with(option, NeumannSeries::kSum); }

SolverFactories read_sustain(Options& option) {
  return read_mrbo_with(option, NeumannSeries::kRandom);
}

}  // namespace nestgrad
