#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "nestgrad/core/random.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Draws training rows so that each source has a given share of them.
class WeightedSources {
 public:
  /// `strata` has the rows of each source, and must outlive this object. The shares need not sum to
  /// one.
  WeightedSources(const std::vector<std::vector<Index>>& strata, const Vector<double>& shares)
      : strata_(&strata) {
    std::partial_sum(shares.begin(), shares.end(), std::back_inserter(cumulative_));
  }

  Index pick(Random& random) const {
    const auto source = std::upper_bound(cumulative_.begin(), cumulative_.end() - 1,
                                         random.uniform() * cumulative_.back());
    const std::vector<Index>& stratum = (*strata_)[source - cumulative_.begin()];
    return stratum[random.below(std::ssize(stratum))];
  }

 private:
  const std::vector<std::vector<Index>>* strata_;
  std::vector<double> cumulative_;
};

}  // namespace nestgrad
