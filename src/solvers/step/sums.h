#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "math/wide.h"
#include "nestgrad/core/vector.h"
#include "solvers/step/exact_sum.h"
#include "solvers/step/step_context.h"

namespace nestgrad {

/// The vectors that oracles add to during one `all_reduce_mean`. They are stored end to end as one
/// message, so that a single reduction sums them all over the ranks.
template <class T>
class Sums {
 public:
  /// `sizes` has the length of each vector. `owned` sums are complete on their own rank, as those
  /// of a z with blocks are, and are never reduced.
  Sums(std::initializer_list<Index> sizes, bool owned = false) : owned_(owned) {
    for (const Index size : sizes) starts_.push_back(starts_.back() + size);
    values_.resize(starts_.back() + StepContext::kControlSize);
  }

  View<T> operator[](int part) {
    return values_.segment(starts_[part], starts_[part + 1] - starts_[part]);
  }
  bool owned() const { return owned_; }
  void clear() { wide(values_).set_zero(); }
  /// All the vectors, followed by room for StepContext's control numbers.
  std::span<T> message() { return {values_.data(), values_.data() + values_.size()}; }
  /// Returns an empty ExactSum with room for `terms` of these messages.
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
