// SCGDA (Gao, Wang, Luo and Shi, 2021) and PDSCA (Yuan, Guo, Chawla and Yang, 2022). Their z is a
// moving average, which lags behind x. SCGDA has eta = 1, and PDSCA relaxation = 1.
//
//   z = (1 - beta) z + beta g(x)          m = (1 - eta) m + eta Gx
//   x+ = P_X(x - eta_x (m + grad h))      y+ = y + relaxation (P_Y(y + eta_y (Gy - grad r)) - y)

#include "solvers/compositional/compositional_solver.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct AveragingOptions {
  CodaOptions coda = {};
  Schedule eta = 1;
  double relaxation = 1;
};

template <class T>
class MovingAverage final : public Solver<T> {
 public:
  MovingAverage(CompositionalProblem<T>& problem, const AveragingOptions& options)
      : c_(problem, options.coda), options_(options) {}

  void place(const StepContext& s) override { c_.place(s); }
  void start(StepContext& s) override {
    c_.start(s);
    m_.setZero();
  }

  void step(StepContext& s) override {
    const T beta = c_.options.beta(s.t), eta = s.t == 0 ? 1 : options_.eta(s.t);
    Vector<T>&x = c_.x, &y = c_.y, &z = c_.z;
    View<T> g = c_.inner_sums[0], gx = c_.gradient_sums[0], gy = c_.gradient_sums[1];

    s.all_reduce_mean(c_.inner_sums, [&] {
      mean_inner(s, c_.problem, s.draw(rows_), {{1, x, y}}, g);
    });
    s.apply_update({c_.like_z("z", z)}, [&] { z = (1 - beta) * z + beta * g; });

    s.all_reduce_mean(c_.gradient_sums, [&] {
      mean_chain(s, c_.problem, {s, pairs_}, z, {1, x, y}, {gx, gy});
    });
    s.apply_update({{"x", x}, {"y", y}}, [&] {
      m_ = (1 - eta) * m_ + eta * gx;
      c_.descend(s, gx = m_, 0, x);
      c_.ascend(s, gy, options_.relaxation);
    });
  }

  void state(StateList& list) override { c_.state(list), list("m", m_); }
  Metrics measure(StepContext& s) override { return c_.stationarity(s); }
  Answer<T> answer() const override { return c_.answer(); }

 private:
  CodaState<T> c_;
  const AveragingOptions options_;
  Sampler rows_ = sampler_for(c_.layout, "M", c_.layout.inner_rows, c_.options.inner_batch);
  PairedSampler pairs_{"B", c_.layout, c_.options.batch};
  Vector<T> m_ = c_.x;
};

}  // namespace

template <class T>
SolverFactory<T, CompositionalProblem> scgda(Options& option) {
  AveragingOptions options{.relaxation = 0.5};
  options.coda.declare(option);
  option("solver.relaxation", options.relaxation, kWeight, "The share of its step that y takes");
  return factory_of<MovingAverage, T, CompositionalProblem>(options);
}

template <class T>
SolverFactory<T, CompositionalProblem> pdsca(Options& option) {
  AveragingOptions options{.eta = 0.1};
  options.coda.declare(option);
  declare_gradient_weight(option, options.eta);
  return factory_of<MovingAverage, T, CompositionalProblem>(options);
}

template SolverFactory<float, CompositionalProblem> scgda(Options&);
template SolverFactory<double, CompositionalProblem> scgda(Options&);
template SolverFactory<float, CompositionalProblem> pdsca(Options&);
template SolverFactory<double, CompositionalProblem> pdsca(Options&);

}  // namespace nestgrad
