#pragma once

#include <Eigen/Core>

#include "nestgrad/core/index.h"

namespace nestgrad {

template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

/// Contiguous values that someone else owns. Assigning to a view writes to them.
template <class T>
using View = Eigen::Ref<Vector<T>>;

template <class T>
using ConstView = Eigen::Ref<const Vector<T>>;

template <class T>
View<T> empty_view() {
  Eigen::Map<Vector<T>> nothing(nullptr, 0);
  return nothing;
}

}  // namespace nestgrad
