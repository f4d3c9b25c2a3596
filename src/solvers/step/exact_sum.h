#pragma once

#include <span>
#include <vector>

#include "distributed/collective.h"

namespace nestgrad {

/// Adds up vectors, called terms, that are spread over the ranks. The result has the same bits
/// however the terms are spread, which is what `run.reproducible` needs.
///
/// A term consists of segments, which may differ in scale. The ranks first agree on the largest
/// entry of each segment. Every entry is then rounded to a grid, whose spacing is about 2^-47 of
/// that entry for 16 terms. All partial sums on that grid are exact in double, so their order
/// cannot matter.
template <class T>
class ExactSum {
 public:
  /// Starts a new sum, to which this rank will add at most `own_terms` terms. Segment k of a term
  /// runs from `starts[k]` to `starts[k + 1]`.
  void clear(const std::vector<Index>& starts, Index own_terms);
  void add(std::span<const T> term);
  /// Collective. Returns the total of this rank's rounded terms, which the caller then sums over
  /// the ranks, followed by `spare` zeros. `all_terms` bounds the number of terms on all ranks
  /// together.
  std::span<double> own_total(Collective& collective, Index all_terms, Index spare);

  /// The bytes that `own_total` sends to agree on the largest entries.
  Index agreement_bytes() const { return std::ssize(largest_) * sizeof(double); }

 private:
  std::vector<Index> starts_;
  std::vector<T> terms_;
  std::vector<double> largest_;
  std::vector<double> total_;
};

extern template class ExactSum<float>;
extern template class ExactSum<double>;

}  // namespace nestgrad
