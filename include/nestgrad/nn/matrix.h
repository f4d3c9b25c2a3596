#pragma once

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A view of a row-major matrix that someone else owns. `matrix[i][j]` is row i, column j.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  /// The distance from the start of one row to the start of the next, in elements.
  Index stride = columns;

  T* operator[](Index row) const { return data + row * stride; }
  MatrixView block(Index row, Index column, Index height, Index width) const {
    return {(*this)[row] + column, height, width, stride};
  }
  operator MatrixView<const T>() const {  // NOLINT(google-explicit-constructor)
    return {data, rows, columns, stride};
  }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// The number of floats in the widest vector register.
inline constexpr Index kMaxLanes = 16;

/// Rounds a row's length up to whole vector registers. Kernels may read and write a padded row up
/// to that length.
constexpr Index padded(Index count) { return (count + kMaxLanes - 1) / kMaxLanes * kMaxLanes; }

}  // namespace nestgrad
