// stocBiO (Ji, Yang and Liang, 2021), BSA (Ghadimi and Wang, 2018) and AID-FP (Grazzi, Franceschi,
// Pontil and Salzo, 2020). They differ in their series, and AID-FP takes all rows each time.
//
//   K times:  y -= beta grad_y g          x+ = P_X(x - alpha (grad_x f - J N(grad_y f)))

#include "solvers/bilevel/neumann.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

using Series = NeumannOptions::Series;

struct DoubleLoopOptions {
  BilevelOptions common = {.alpha = 0.05};
  NeumannOptions neumann = {};
  Index inner_steps = 10;
};

template <class T>
class DoubleLoop final : public BilevelSolver<T> {
  using BilevelSolver<T>::b;

 public:
  DoubleLoop(BilevelProblem<T>& problem, const DoubleLoopOptions& options)
      : BilevelSolver<T>(problem, options.common),
        inner_steps_(options.inner_steps),
        lower_(options.neumann.series == Series::kFixedPoint
                   ? Sampler::of_all("lower", b.layout.lower_rows, b.options.batch, b.layout.chunk)
                   : b.lower_rows("lower", b.options.batch)),
        hypergradient_(b, options.neumann, "", b.options.batch, false) {}

  void step(StepContext& s) override {
    for (Index k = 0; k < inner_steps_; ++k) {
      b.track_lower(s, lower_.in_round(k), 0);
      s.apply_update({{"y", b.y}}, [&] { b.move_y(s); });
    }
    hypergradient_.track(s, 0);
    b.move_x(s);
  }

 private:
  Index inner_steps_;
  Sampler lower_;
  Hypergradient<T> hypergradient_;
};

template <class T>
SolverFactory<T, BilevelProblem> double_loop(Options& option, DoubleLoopOptions options) {
  options.common.declare(option);
  declare_inner_steps(option, options.inner_steps);
  options.neumann.declare(option);
  return factory_of<DoubleLoop, T, BilevelProblem>(options);
}

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> stocbio(Options& option) {
  return double_loop<T>(option, {});
}

template <class T>
SolverFactory<T, BilevelProblem> bsa(Options& option) {
  DoubleLoopOptions options{.neumann = {Series::kRandom}};
  options.common.alpha.kind = options.common.beta.kind = Schedule::Kind::kPower;
  return double_loop<T>(option, options);
}

template <class T>
SolverFactory<T, BilevelProblem> aid_fp(Options& option) {
  return double_loop<T>(option, {.neumann = {Series::kFixedPoint, 5}, .inner_steps = 5});
}

template SolverFactory<float, BilevelProblem> stocbio(Options&);
template SolverFactory<double, BilevelProblem> stocbio(Options&);
template SolverFactory<float, BilevelProblem> bsa(Options&);
template SolverFactory<double, BilevelProblem> bsa(Options&);
template SolverFactory<float, BilevelProblem> aid_fp(Options&);
template SolverFactory<double, BilevelProblem> aid_fp(Options&);

}  // namespace nestgrad
