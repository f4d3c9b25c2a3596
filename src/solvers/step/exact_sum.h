#pragma once

#include <span>
#include <vector>

#include "distributed/collective.h"

namespace nestgrad {

/// Adds up vectors that are spread over a team, to the same bits however they are spread.
///
/// The ranks agree on the largest entry of each segment. All entries are then rounded to a grid of
/// about 2^-47 of that, on which every partial sum is a double, so the order cannot matter.
template <class T>
class ExactSum {
 public:
  /// Segment k runs from `starts[k]` to `starts[k + 1]`. This rank will have `own_terms` at most.
  void clear(const std::vector<Index>& starts, Index own_terms);
  void add(std::span<const T> term);
  /// Collective. Returns this rank's total, which is ready to be summed over the ranks, followed by
  /// `spare` zeros. The team has at most `all_terms`.
  std::span<double> own_total(Collective& collective, Index all_terms, Index spare);

  /// What `own_total` sends.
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
