#pragma once

#include <array>

#include "math/schedule.h"
#include "math/wide.h"
#include "nestgrad/problem/oracle.h"
#include "solvers/step/iterate.h"

// The momentum recursion of STORM (Cutkosky and Orabona, 2019). It keeps an estimate d of the
// expectation of a sampled quantity G, which is evaluated on one minibatch at two points:
//
//   track(d, G) = G(new) + (1 - eta) (d - G(old))
//
// A solver computes it in two halves, so that the oracle can take both points in one pass and
// several estimates can share one reduction:
//
//   const auto momentum = Momentum<T>::at_step(s.t, eta);
//   s.all_reduce_mean(sums, [&] {
//     mean_lower(s, problem, batch, momentum.at(x, y), {.y = sums[0]});  // G(new) - (1-eta) G(old)
//   });
//   s.apply_update({}, [&] { d.track(momentum, sums[0]); });             // adds (1 - eta) d

namespace nestgrad {

/// The weight eta of the minibatch of step t. It is 1 at step 0, which has no earlier estimate.
inline double new_batch_weight(Index t, const Schedule& eta) { return t == 0 ? 1 : eta(t); }

/// The factor 1 - eta of the recursion, for one step.
template <class T>
struct Momentum {
  /// With eta = 1 the estimate is the plain minibatch mean, and G(old) is never evaluated.
  static Momentum none() { return {0}; }
  /// With eta = 0 the estimate is corrected by G(new) - G(old), and forgets nothing.
  static Momentum full() { return {1}; }
  static Momentum from_eta(double eta) { return {static_cast<T>(1 - eta)}; }
  /// The momentum of step t, for an estimate that has no value before step 0.
  static Momentum at_step(Index t, const Schedule& eta) {
    return from_eta(new_batch_weight(t, eta));
  }

  bool is_none() const { return factor == 0; }

  /// The new and the old point, weighted so that an oracle adds up G(new) - (1 - eta) G(old).
  std::array<Point<T>, 2> at(const Iterate<T>& x, const Iterate<T>& y) const {
    return {{{1, x.now, y.now}, {-factor, x.old, y.old}}};
  }
  /// The same two points with a direction v, for Hessian-vector products.
  std::array<DirectedPoint<T>, 2> at(const Iterate<T>& x, const Iterate<T>& y,
                                     const Iterate<T>& v) const {
    return {{{1, x.now, y.now, v.now}, {-factor, x.old, y.old, v.old}}};
  }

  T factor;
};

/// The estimate d of the recursion. It starts at zero, and a checkpoint stores it under `name`.
template <class T>
struct MomentumEstimator {
  MomentumEstimator(const char* name, Index size) : name(name), value(Vector<T>::Zero(size)) {}

  /// Completes the recursion: d = (1 - eta) d + change, where `change` is the mean that an oracle
  /// added up at the points of `momentum.at`. A change in several parts is added from left to
  /// right.
  template <class... Parts>
  void track(Momentum<T> momentum, const Parts&... change) {
    wide(value) = ((momentum.factor * value) + ... + change);
  }

  /// The moving average d = (1 - eta) d + eta G(new), which lags because it ignores G(old).
  void average(T eta, const ConstView<T>& mean) { track({1 - eta}, eta * mean); }

  void reset() { value.setZero(); }
  void state(StateList& list) { list(name, value); }

  const char* name;
  Vector<T> value;
};

}  // namespace nestgrad
