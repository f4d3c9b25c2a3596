#include "solvers/step/exact_sum.h"

#include <bit>
#include <cmath>
#include <limits>

#ifdef __x86_64__
#define NESTGRAD_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define NESTGRAD_WIDE_VECTORS
#endif

namespace nestgrad {
namespace {

/// Returns the largest magnitude. It compares the bit patterns without their signs as integers,
/// which orders them by magnitude and puts NaN above everything else.
template <class Bits, class T>
[[gnu::always_inline]] inline T largest_by_bits(std::span<const T> values) {
  Bits most = 0;
  for (const T value : values) {
    most = std::max(most, std::bit_cast<Bits>(value) & std::numeric_limits<Bits>::max());
  }
  return std::bit_cast<T>(most);
}

NESTGRAD_WIDE_VECTORS double largest_of(std::span<const float> values) {
  return largest_by_bits<std::int32_t>(values);
}
double largest_of(std::span<const double> values) { return largest_by_bits<std::int64_t>(values); }

/// Adding `pivot` and subtracting it again rounds a value to the pivot's unit in the last place.
NESTGRAD_WIDE_VECTORS void add_rounded(double* total, const float* term, Index size, double pivot) {
  for (Index i = 0; i < size; ++i) total[i] += (term[i] + pivot) - pivot;
}
void add_rounded(double* total, const double* term, Index size, double pivot) {
  for (Index i = 0; i < size; ++i) total[i] += (term[i] + pivot) - pivot;
}

/// Returns a pivot so large that any sum of `terms` entries of at most `largest` stays below 2^52
/// of the pivot's unit in the last place, and is therefore exact.
double pivot_for(double largest, Index terms) {
  if (!std::isfinite(largest)) return 0;
  constexpr double kClearOfDenormals = 1e-280;
  const int exponent = std::ilogb(std::max(largest, kClearOfDenormals)) + 1;
  return std::ldexp(1.5, exponent + static_cast<int>(std::bit_width<std::uint64_t>(terms)));
}

}  // namespace

template <class T>
void ExactSum<T>::clear(const std::vector<Index>& starts, Index own_terms) {
  starts_ = starts;
  terms_.clear();
  terms_.reserve(own_terms * starts.back());
  largest_.assign(starts.size() - 1, 0);
}

template <class T>
void ExactSum<T>::add(std::span<const T> term) {
  bool is_zero = true;
  for (std::size_t k = 0; k < largest_.size(); ++k) {
    const double largest = largest_of(term.subspan(starts_[k], starts_[k + 1] - starts_[k]));
    largest_[k] = std::isnan(largest) ? INFINITY : std::max(largest_[k], largest);
    is_zero = is_zero && largest == 0;
  }
  if (!is_zero) terms_.insert(terms_.end(), term.begin(), term.begin() + starts_.back());
}

template <class T>
std::span<double> ExactSum<T>::own_total(Collective& collective, Index all_terms, Index spare) {
  // The total is built in blocks of this many entries, so that a block stays in the L1 cache.
  constexpr Index kBlock = 2048;
  collective.max(largest_);
  const Index size = starts_.back();
  total_.assign(size + spare, 0);
  for (std::size_t k = 0; k < largest_.size(); ++k) {
    const double pivot = pivot_for(largest_[k], all_terms);
    for (Index first = starts_[k]; first < starts_[k + 1]; first += kBlock) {
      for (Index at = first; at < std::ssize(terms_); at += size) {
        add_rounded(&total_[first], &terms_[at], std::min(kBlock, starts_[k + 1] - first), pivot);
      }
    }
  }
  return total_;
}

template class ExactSum<float>;
template class ExactSum<double>;

}  // namespace nestgrad
