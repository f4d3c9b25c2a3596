// MRBO (Yang, Ji and Liang, 2021) and SUSTAIN (Khanduri, Zeng, Hong, Wai, Wang and Yang, 2021),
// which differ in their series. Both estimates are tracked, and both variables move at once.
//
//   hg = track(hg, grad_y g)                        y+ = y - beta hg
//   hf = track(hf, grad_x f - J N(grad_y f))        x+ = P_X(x - alpha hf)

#include "solvers/bilevel/neumann.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct MomentumOptions {
  BilevelOptions common = {};
  NeumannOptions neumann = {};
  Schedule eta = 0.5;
};

template <class T>
class Momentum final : public BilevelSolver<T> {
  using BilevelSolver<T>::b;

 public:
  Momentum(BilevelProblem<T>& problem, const MomentumOptions& options)
      : BilevelSolver<T>(problem, options.common),
        eta_(options.eta),
        hypergradient_(b, options.neumann, "", b.options.batch, true) {}

  void step(StepContext& s) override {
    const T keep = s.t == 0 ? 0 : 1 - eta_(s.t);
    b.track_lower(s, lower_, keep);
    hypergradient_.track(s, keep);
    b.remember();
    s.apply_update({{"y", b.y}}, [&] { b.move_y(s); });
    b.move_x(s);
  }

 private:
  Schedule eta_;
  Sampler lower_ = b.lower_rows("lower", b.options.batch);
  Hypergradient<T> hypergradient_;
};

template <class T>
SolverFactory<T, BilevelProblem> momentum(Options& option, NeumannOptions::Series series) {
  MomentumOptions options{.neumann = {series}};
  options.common.declare(option);
  declare_eta(option, options.eta);
  options.neumann.declare(option);
  return factory_of<Momentum, T, BilevelProblem>(options);
}

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> mrbo(Options& option) {
  return momentum<T>(option, NeumannOptions::Series::kSum);
}

template <class T>
SolverFactory<T, BilevelProblem> sustain(Options& option) {
  return momentum<T>(option, NeumannOptions::Series::kRandom);
}

template SolverFactory<float, BilevelProblem> mrbo(Options&);
template SolverFactory<double, BilevelProblem> mrbo(Options&);
template SolverFactory<float, BilevelProblem> sustain(Options&);
template SolverFactory<double, BilevelProblem> sustain(Options&);

}  // namespace nestgrad
