// stocBiO (Ji, Yang and Liang, 2021), BSA (Ghadimi and Wang, 2018) and AID-FP (Grazzi, Franceschi,
// Pontil and Salzo, 2020). They take several steps of y for each step of x, without momentum.
//
//   K times:  y -= beta grad_y g
//   x+ = P_X(x - alpha (grad_x f - J N(grad_y f)))
//
// N is a Neumann series for H^-1. stocBiO sums its terms, and BSA takes one term at random. AID-FP
// sums them too, but uses all rows wherever the others draw a minibatch.

#include "solvers/bilevel/neumann.h"

namespace nestgrad {
namespace {

struct StocbioOptions {
  BilevelOptions common = {.alpha = 0.05};
  NeumannOptions neumann = {};
  Index inner_steps = 10;
};

template <class T>
class Stocbio final : public BilevelSolver<T> {
  using Base = BilevelSolver<T>;
  using Base::x, Base::track_hg, Base::descend_y;

 public:
  Stocbio(BilevelProblem<T>& posed, const StocbioOptions& options)
      : Base(posed, options.common), options_(options) {}

  void step(StepContext& s) override {
    for (Index k = 0; k < options_.inner_steps; ++k) {
      // hg = grad_y g;   y+ = y - beta hg
      track_hg(s, Momentum<T>::none(), lower_.in_round(k));
      descend_y(s);
    }
    // hf = grad_x f - J N(grad_y f);   x+ = P_X(x - alpha hf)
    neumann_.track_hf(s, Momentum<T>::none());
    x.descend(s);
  }

 private:
  const StocbioOptions options_;
  Sampler lower_ = options_.neumann.adapt(Base::lower_sampler("lower"));
  NeumannHypergradient<T> neumann_{*this, options_.neumann, {}};
};

SolverFactories read_stocbio_with(Options& option, StocbioOptions options) {
  options.common.declare(option);
  declare_inner_steps(option, options.inner_steps);
  options.neumann.declare(option);
  return factories_of<Stocbio>(options);
}

}  // namespace

SolverFactories read_stocbio(Options& option) { return read_stocbio_with(option, {}); }

SolverFactories read_bsa(Options& option) {
  StocbioOptions options{.neumann = {NeumannSeries::kRandom}};
  options.common.alpha.kind = options.common.beta.kind = Schedule::Kind::kPower;
  return read_stocbio_with(option, options);
}

SolverFactories read_aid_fp(Options& option) {
  return read_stocbio_with(
      option, {.neumann = {.series = NeumannSeries::kFixedPoint, .terms = 5}, .inner_steps = 5});
}

}  // namespace nestgrad
