#pragma once

#include "solvers/bilevel/bilevel_solver.h"
#include "solvers/bilevel/curvature.h"

namespace nestgrad {

/// A Neumann series for v = H^-1 b, with u_0 = b and u_k = (I - lambda H) u_(k-1).
struct NeumannOptions {
  enum class Series {
    kSum,         // lambda (u_0 + ... + u_Q)
    kRandom,      // Q lambda u_p, with p uniform on 0 .. Q - 1
    kFixedPoint,  // lambda (u_0 + ... + u_(Q-1)), on all rows
  };

  Series series = Series::kSum;
  /// Q.
  Index terms = 10;
  Schedule lambda = 0.1;

  void declare(Options& option);
};

/// G = grad_x f - J v, with v from that series. Each factor of H has a minibatch of its own.
template <class T>
class Hypergradient {
 public:
  /// Its minibatches' names start with `prefix`. One that `tracks` has room for the old point.
  Hypergradient(BilevelState<T>& state, NeumannOptions options, const std::string& prefix,
                Index batch, bool tracks);

  /// Collective: hf = G(new) + keep (hf - G(old)), with the same rows and the same p at both
  /// points. Calls within one step need different rounds.
  void track(StepContext& s, T keep, Index round = 0);

 private:
  /// Point 0 is the new one, and 1 the old. A vector has a part for each.
  DirectedPoint<T> along(int point, T weight, const Vector<T>& vector) const;
  void multiply_by_factor(StepContext& s, int points, Index round);

  BilevelState<T>& b_;
  const NeumannOptions options_;
  const Curvature<T> curvature_;
  Sampler upper_, hessian_, jacobian_, p_;
  Vector<T> u_, v_;
  Sums<T> of_f_, products_, of_g_;
};

extern template class Hypergradient<float>;
extern template class Hypergradient<double>;

}  // namespace nestgrad
