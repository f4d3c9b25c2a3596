#pragma once

#include <array>
#include <numeric>
#include <span>

#include "base/instructions.h"
#include "nestgrad/core/vector.h"

// Eigen is compiled for the instructions that every processor has. The loops here use AVX2 if the
// processor has it, which is decided at run time. They give the same bits either way.

namespace nestgrad {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Loop& loop) {
  return loop();
}
#endif

/// Calls `loop`, which is compiled once for AVX2 and once for the baseline instructions.
template <class Loop>
auto with_widest_instructions(const Loop& loop) {
#ifdef __x86_64__
  if (may_use_avx2()) return with_avx2(loop);
#endif
  return loop();
}

/// The left side of `wide(vector) = expression`.
template <class T>
class WideTarget {
 public:
  explicit WideTarget(std::span<T> values) : values_(values) {}

  template <class Values>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  void operator=(const Eigen::DenseBase<Values>& values) const {
    if (values.size() != std::ssize(values_)) {
      detail::throw_wrong_size(values.size(), std::ssize(values_));
    }
    with_widest_instructions([&] {
      const Eigen::internal::evaluator<Values> in(values.derived());
      T* const out = values_.data();
      const Index count = std::ssize(values_);
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (Index i = 0; i < count; ++i) out[i] = in.coeff(i);
    });
  }
  template <class Values>
  void operator+=(const Eigen::MatrixBase<Values>& values) const {
    *this = own() + values;
  }
  template <class Values>
  void operator-=(const Eigen::MatrixBase<Values>& values) const {
    *this = own() - values;
  }

 private:
  auto own() const { return Eigen::Map<const Vector<T>>(values_.data(), std::ssize(values_)); }

  std::span<T> values_;
};

/// `wide(vector) = expression`, `+=` and `-=` do what Eigen's operators do, in such a loop. Entry i
/// of the expression may read the vector only at entry i. The vector is never resized: an
/// expression of another size throws an Error.
template <class Target>
auto wide(Target&& vector) {
  return WideTarget(std::span(vector.data(), vector.size()));
}

/// It keeps 32 partial sums, which fixes the order of the additions for any width of vector
/// register.
template <class T>
T squared_norm(std::span<const T> values) {
  return with_widest_instructions([values] {
    std::array<T, 32> sums{};
    std::size_t i = 0;
    for (; i + sums.size() <= values.size(); i += sums.size()) {
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += values[i + k] * values[i + k];
    }
    T total = std::accumulate(sums.begin(), sums.end(), T{0});
    for (; i < values.size(); ++i) total += values[i] * values[i];
    return total;
  });
}

template <class Values>
auto norm(const Values& vector) {
  return std::sqrt(squared_norm<typename Values::Scalar>(
      {vector.data(), static_cast<std::size_t>(vector.size())}));
}

}  // namespace nestgrad
