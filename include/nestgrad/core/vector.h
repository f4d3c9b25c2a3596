#pragma once

#include <Eigen/Core>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A dense column vector that owns its values.
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

namespace detail {
[[noreturn]] void throw_wrong_size(Index given, Index wanted);
[[noreturn]] void throw_wrong_index(Index index, Index size);
}  // namespace detail

/// A writable view of contiguous values that it does not own. It can be used in any Eigen
/// expression, and assigning to it overwrites the values that it refers to.
///
/// The operators `=`, `+=`, `-=` and `[]` throw an Error if a size or an index is wrong, even in a
/// build without assertions. Eigen's other operations are not checked in this way.
template <class T>
class View : public Eigen::Ref<Vector<T>> {
  using Base = Eigen::Ref<Vector<T>>;

 public:
  using Base::Base;
  View(const View&) = default;
  ~View() = default;

  // NOLINTNEXTLINE(cert-oop54-cpp,bugprone-unhandled-self-assignment): it copies values.
  View& operator=(const View& values) { return operator=<Base>(values); }
  template <class Values>
  View& operator=(const Eigen::DenseBase<Values>& values) {
    fitting(values.size()) = values;
    return *this;
  }
  template <class Values>
  View& operator+=(const Eigen::DenseBase<Values>& values) {
    fitting(values.size()) += values.derived().matrix();
    return *this;
  }
  template <class Values>
  View& operator-=(const Eigen::DenseBase<Values>& values) {
    fitting(values.size()) -= values.derived().matrix();
    return *this;
  }
  using Base::operator[];
  T& operator[](Index index) {
    if (index < 0 || index >= this->size()) detail::throw_wrong_index(index, this->size());
    return this->data()[index];
  }

 private:
  Base& fitting(Index count) {
    if (count != this->size()) detail::throw_wrong_size(count, this->size());
    return *this;
  }
};

/// A read-only view of contiguous values that it does not own.
template <class T>
using ConstView = Eigen::Ref<const Vector<T>>;

/// Returns a view of size 0, which marks a derivative that is not wanted.
template <class T>
View<T> empty_view() {
  Eigen::Map<Vector<T>> nothing(nullptr, 0);
  return nothing;
}

}  // namespace nestgrad
