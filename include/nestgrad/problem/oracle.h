#pragma once

#include <span>

#include "nestgrad/core/vector.h"

// The types that both kinds of problem use in their oracles.
//
// An oracle is a method through which a solver evaluates a function, or its derivatives, on a batch
// of rows. Every oracle follows these rules:
//
// - It ADDS its result to the sum that it is given, and never overwrites that sum.
// - The result is `weight` times the SUM over the batch's rows. The oracle must not divide by the
//   batch's size, because the batch may be only a part of the minibatch. The solver includes the
//   divisor in `weight`.
// - The result depends on the arguments only, and not on any state that earlier calls left.
// - The batch is never empty.

namespace nestgrad {

/// The point (x, y) at which an oracle is evaluated, and the weight by which it multiplies its
/// result. The weight may be negative, as when a solver takes the difference of two gradients.
template <class T>
struct Point {
  T weight;
  ConstView<T> x;
  ConstView<T> y;
};

/// A Point together with a direction v, of the size of y, for Hessian-vector products.
template <class T>
struct DirectedPoint {
  T weight;
  ConstView<T> x;
  ConstView<T> y;
  ConstView<T> v;
};

/// The largest number of points that a solver passes to one call of a `_fused` oracle.
inline constexpr Index kMaxFusedPoints = 4;

/// The sums to which an oracle adds its derivatives with respect to x and y. If the solver does not
/// need one of the two, that view is empty, and the oracle must not write to it.
template <class T>
struct Gradient {
  View<T> x = empty_view<T>();
  View<T> y = empty_view<T>();

  bool wants_x() const { return x.size() > 0; }
  bool wants_y() const { return y.size() > 0; }
};

}  // namespace nestgrad
