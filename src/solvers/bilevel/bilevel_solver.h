#pragma once

#include "solvers/bilevel/upper_variable.h"
#include "solvers/factories.h"
#include "solvers/step/means.h"
#include "solvers/step/sums.h"

// The bilevel solvers minimize f(x, y*(x)) over x, where y*(x) minimizes g(x, y). In their formulas
// H is the Hessian of g in y, Jv is the x-gradient of <grad_y g, v>, and P_X projects onto x's set.
// track() is the recursion of step/momentum.h.

namespace nestgrad {

/// The options that every bilevel solver has.
struct BilevelOptions {
  Schedule alpha = 0.01;
  Schedule beta = 0.1;
  Index batch = 100;
  StepScaling scaling = StepScaling::kNone;
  /// This has no key. A solver that assigns to hf, instead of calling `track_hf`, sets it to false.
  bool x_may_be_lazy = true;

  void declare(Options& option);
};

// These declare the keys that several solvers share, so that each key has one meaning.
void declare_lambda(Options& option, Schedule& lambda);
void declare_eta(Options& option, Schedule& eta);
void declare_inner_steps(Options& option, Index& steps);

/// The base of the bilevel solvers. It holds x and y with the estimates of their gradients, and the
/// parts of a step that several methods share. A solver adds `step`, and extends `start` and
/// `state` if it has variables of its own. The rest of the program sees it only as a Solver.
template <class T>
class BilevelSolver : public Solver<T> {
 public:
  using Problem = BilevelProblem<T>;

  BilevelSolver(Problem& problem, const BilevelOptions& options);

  void start(StepContext& s) override;
  void state(StateList& list) override;
  Metrics measure(StepContext& s) override;
  Answer<T> answer() const override;
  LazyRows<T>* lazy_x() override { return x.lazy(); }

  /// Samplers of rows for g and for f. Their default size is `solver.batch`.
  Sampler lower_sampler(std::string name, std::optional<Index> size = {}) const;
  Sampler upper_sampler(std::string name, std::optional<Index> size = {}) const;
  /// Draws this rank's part of a minibatch for g. Use it instead of `s.draw`, because it also
  /// brings a lazy x up to date at the drawn rows.
  Batch draw_lower(StepContext& s, Sampler& lower);

  /// Collective. Sets hg = track(hg, grad_y g) on a minibatch of `lower`, with one reduction.
  void track_hg(StepContext& s, Momentum<T> momentum, Sampler& lower);
  /// Collective. Sets y = y - beta hg.
  void descend_y(StepContext& s);

  Problem& problem;
  const BilevelOptions common;
  UpperVariable<T> x;
  Iterate<T> y;
  /// The estimate of grad_y g.
  MomentumEstimator<T> hg;

 private:
  Sums<T> hg_change_;
};

extern template class BilevelSolver<float>;
extern template class BilevelSolver<double>;

}  // namespace nestgrad
