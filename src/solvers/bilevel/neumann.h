#pragma once

#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/bilevel/curvature.h"

namespace nestgrad {

/// The ways to approximate v = H^-1 b from the terms u_0 = b and u_k = (I - lambda H) u_(k-1).
enum class NeumannSeries {
  kSum,         // lambda (u_0 + ... + u_Q)
  kRandom,      // Q lambda u_p, with p uniform on 0 .. Q - 1
  kFixedPoint,  // lambda (u_0 + ... + u_(Q-1)), on all rows
};

struct NeumannOptions {
  NeumannSeries series = NeumannSeries::kSum;
  /// The length Q of the series.
  Index terms = 10;
  Schedule lambda = 0.1;

  void declare(Options& option);
  /// Returns the sampler unchanged, or a sampler of all its rows if the series is kFixedPoint.
  Sampler adapt(Sampler sampler) const;
};

/// How a NeumannHypergradient samples.
struct NeumannSampling {
  /// The start of its samplers' names, which tells two of them in one solver apart.
  std::string prefix = {};
  /// The rows in each minibatch, if not `solver.batch`.
  std::optional<Index> batch = {};
  /// Whether it is ever given a momentum, and so needs room for the series at the old point.
  bool with_momentum = false;
};

/// Estimates the hypergradient G = grad_x f - Jv, where v is a Neumann series for H^-1 grad_y f. It
/// draws one minibatch for f, one for each factor (I - lambda H), and one for J.
template <class T>
class NeumannHypergradient {
 public:
  NeumannHypergradient(BilevelSolver<T>& solver, NeumannOptions options,
                       const NeumannSampling& sampling);

  /// Collective. Sets the solver's hf = track(hf, G), with the same rows and the same p at the new
  /// and the old point. Calls within one step must have different rounds, to get different rows.
  void track_hf(StepContext& s, Momentum<T> momentum, Index round = 0);

 private:
  /// The new point (0) or the old point (1), with its half of `direction`.
  DirectedPoint<T> along(int point, T weight, const Vector<T>& direction) const;
  /// Sets u = (I - lambda H) u, at the new point alone or at both points.
  void multiply_by_factor(StepContext& s, int points, Index round);
  Index factor_count(StepContext& s, Index round);

  BilevelSolver<T>& solver_;
  const NeumannOptions options_;
  const Curvature<T> curvature_;
  Sampler upper_, hessian_, jacobian_;
  /// Draws the number p of a random term. It is a sampler so that a test can script p.
  Sampler p_;
  /// With momentum, each holds the vector for the new point and then the vector for the old point.
  Vector<T> u_, v_;
  Sums<T> f_sums_, hu_sums_, jv_sums_;
};

extern template class NeumannHypergradient<float>;
extern template class NeumannHypergradient<double>;

}  // namespace nestgrad
