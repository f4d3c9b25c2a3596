// VRBO (Yang, Ji and Liang, 2021): estimates that are refreshed on large minibatches once a period,
// and in between corrected after every move. With G = grad_x f - J N(grad_y f):
//
//   on refresh:  hg = grad_y g,  hf = G
//   x+ = P_X(x - alpha hf)
//   m times:  hg += grad_y g(new) - grad_y g(old);  hf += G(new) - G(old);  y -= beta hg

#include "solvers/bilevel/neumann.h"
#include "solvers/methods.h"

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
  using BilevelSolver<T>::b;

 public:
  Vrbo(BilevelProblem<T>& problem, const VrboOptions& options)
      : BilevelSolver<T>(problem, options.common), options_(options) {}

  void step(StepContext& s) override {
    if (s.t % options_.period == 0) {
      b.track_lower(s, large_lower_, 0);
      large_.track(s, 0);
      b.remember();
    }
    b.move_x(s);
    for (Index k = 0; k < options_.inner_steps; ++k) {
      b.track_lower(s, lower_.in_round(k), 1);
      small_.track(s, 1, k);
      b.remember();
      s.apply_update({{"y", b.y}}, [&] { b.move_y(s); });
    }
  }

 private:
  const VrboOptions options_;
  Sampler lower_ = b.lower_rows("lower", b.options.batch);
  Sampler large_lower_ = b.lower_rows("refresh_lower", options_.refresh_batch);
  Hypergradient<T> small_{b, options_.neumann, "", b.options.batch, true};
  Hypergradient<T> large_{b, options_.neumann, "refresh_", options_.refresh_batch, false};
};

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> vrbo(Options& option) {
  return factory_of<Vrbo, T, BilevelProblem>(read_options<VrboOptions>(option));
}

template SolverFactory<float, BilevelProblem> vrbo(Options&);
template SolverFactory<double, BilevelProblem> vrbo(Options&);

}  // namespace nestgrad
