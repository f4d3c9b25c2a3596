#pragma once

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A row-major matrix that someone else owns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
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

/// The most floats in a vector register. Rows that kernels may overrun are padded to a multiple.
inline constexpr Index kMaxLanes = 16;

constexpr Index padded(Index count) { return (count + kMaxLanes - 1) / kMaxLanes * kMaxLanes; }

}  // namespace nestgrad
