#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "nestgrad/core/vector.h"
#include "solvers/step/exact_sum.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// Several vectors of sums, laid out as one message so that they need one reduction.
template <class T>
class Sums {
 public:
  /// `owned` sums belong to one rank, and are never reduced.
  Sums(std::initializer_list<Index> sizes, bool owned = false) : owned_(owned) {
    for (const Index size : sizes) starts_.push_back(starts_.back() + size);
    values_.resize(starts_.back() + StepContext::kControlSize);
  }

  View<T> operator[](int part) {
    return values_.segment(starts_[part], starts_[part + 1] - starts_[part]);
  }
  bool owned() const { return owned_; }
  void clear() { values_.setZero(); }
  std::span<T> message() { return {values_.data(), values_.data() + values_.size()}; }
  /// Emptied, with room for so many values of these sums.
  ExactSum<T>& exact(Index terms) {
    exact_.clear(starts_, terms);
    return exact_;
  }

 private:
  bool owned_;
  std::vector<Index> starts_{0};
  Vector<T> values_;
  ExactSum<T> exact_;
};

}  // namespace nestgrad
