#include "nestgrad/problem/compositional.h"

#include <algorithm>

#include "math/wide.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

template <class T>
CompositionalProblem<T>::CompositionalProblem(CompositionalLayout layout)
    : layout_(std::move(layout)) {
  if (layout_.x_set.size() < 1 || layout_.z_size < 1 || layout_.chunk < 1) {
    throw InputError(
        "a compositional problem needs x, z and its chunk to have a size of 1 or more");
  }
  for (const Population& rows :
       {layout_.inner_rows, layout_.outer_rows, layout_.pullback_rows.value_or(0)}) {
    if (layout_.blocks > 0 && !rows.empty() && rows.strata() != layout_.blocks) {
      throw InputError("a problem with blocks needs a stratum for each in its populations");
    }
  }
  outer_derivative_.resize(layout_.z_size);
}

template <class T>
void CompositionalProblem<T>::initialize(View<T> /*x*/, View<T> /*y*/) {}

template <class T>
void CompositionalProblem<T>::add_h_gradient(ConstView<T> /*x*/, View<T> /*sum*/) {}

template <class T>
void CompositionalProblem<T>::add_r_gradient(ConstView<T> /*y*/, View<T> /*sum*/) {}

template <class T>
void CompositionalProblem<T>::inner_fused(const Batch& batch, std::span<const Point<T>> points,
                                          View<T> sum) {
  for (const Point<T>& point : points) inner(batch, point, sum);
}

template <class T>
void CompositionalProblem<T>::chain(const Batch& outer_batch, const Batch& inner_batch,
                                    ConstView<T> z, const Point<T>& at, Gradient<T> sum) {
  const Index chunk = layout_.outer_is_exact ? outer_batch.size() : layout_.chunk;
  auto derivative = Vector<T>::Map(outer_derivative_.data(), layout_.z_size);
  for (Index first = 0; first < outer_batch.size(); first += chunk) {
    const Index count = std::min(chunk, outer_batch.size() - first);
    wide(derivative).set_zero();
    outer(outer_batch.slice(first, count), z, at, derivative, sum);
    pullback(inner_batch.slice(first, count), {1 / static_cast<T>(count), at.x, at.y}, derivative,
             sum);
  }
}

template <class T>
std::optional<double> CompositionalProblem<T>::outer_value(const Batch& /*batch*/,
                                                           ConstView<T> /*z*/, ConstView<T> /*x*/,
                                                           ConstView<T> /*y*/) {
  return std::nullopt;
}

template <class T>
std::optional<double> CompositionalProblem<T>::h_value(ConstView<T> /*x*/) {
  return std::nullopt;
}

template <class T>
std::optional<double> CompositionalProblem<T>::r_value(ConstView<T> /*y*/) {
  return std::nullopt;
}

template <class T>
Metrics CompositionalProblem<T>::evaluate(ConstView<T> /*x*/, ConstView<T> /*y*/) {
  return {};
}

template class CompositionalProblem<float>;
template class CompositionalProblem<double>;

}  // namespace nestgrad
