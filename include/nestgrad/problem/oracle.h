#pragma once

#include <span>

#include "nestgrad/core/vector.h"

// An oracle ADDS, to a sum that it is given, `weight` times the sum of a quantity over the rows of
// a batch. It never divides by the batch's size, never sees an empty batch, and keeps no state that
// a result depends on.

namespace nestgrad {

template <class T>
struct Point {
  T weight;
  ConstView<T> x;
  ConstView<T> y;
};

/// A point with a direction v in y, for second derivatives.
template <class T>
struct DirectedPoint {
  T weight;
  ConstView<T> x;
  ConstView<T> y;
  ConstView<T> v;
};

/// The most points that a solver passes to one fused oracle call.
inline constexpr Index kMaxFusedPoints = 4;

/// Sums of derivatives in x and in y. One that is not wanted is empty, and must be left alone.
template <class T>
struct Gradient {
  View<T> x = empty_view<T>();
  View<T> y = empty_view<T>();

  bool wants_x() const { return x.size() > 0; }
  bool wants_y() const { return y.size() > 0; }
};

}  // namespace nestgrad
