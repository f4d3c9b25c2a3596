#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "data/dataset.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Draws training rows so that source j has the probability `weights()[j]`. The weights are not
/// asked for until the first pick, so they may be an earlier phase's answer.
class WeightedSources {
 public:
  WeightedSources(const Categories& groups, std::function<Vector<double>()> weights)
      : strata_(groups.rows_by_name()), weights_(std::move(weights)) {}

  Index pick(Random random) {
    if (cumulative_.empty()) {
      const Vector<double> weights = weights_();
      std::partial_sum(weights.begin(), weights.end(), std::back_inserter(cumulative_));
    }
    const auto source = std::upper_bound(cumulative_.begin(), cumulative_.end() - 1,
                                         random.uniform() * cumulative_.back());
    const std::vector<Index>& stratum = strata_[source - cumulative_.begin()];
    return stratum[random.below(std::ssize(stratum))];
  }

  /// Returns the same `count` rows at every call, for the statistics of batch norm.
  std::vector<Index> sample(Index count) {
    std::vector<Index> rows(count);
    for (Index i = 0; i < count; ++i) rows[i] = pick(Batch().noise(i));
    return rows;
  }

 private:
  std::vector<std::vector<Index>> strata_;
  std::function<Vector<double>()> weights_;
  std::vector<double> cumulative_;
};

}  // namespace nestgrad
