#pragma once

#include <algorithm>

#include "problems/weights.h"

namespace nestgrad {

/// Weights of sources, with a 90% interval for each.
struct MatchedWeights {
  /// Takes the 5% and the 95% quantile of the answers, of which each resampling has a column. The
  /// interval always holds the weight itself.
  void set_interval(const Eigen::MatrixXd& answers) {
    const Index tail = answers.cols() / 20;
    low = high = values;
    for (Index j = 0; j < values.size(); ++j) {
      Vector<double> own = answers.row(j);
      std::sort(own.begin(), own.end());
      low[j] = std::min(own[tail], values[j]);
      high[j] = std::max(own[own.size() - 1 - tail], values[j]);
    }
  }

  Weights named(const std::vector<std::string>& names) const {
    Weights weights(names, values);
    // Weights rescales the values, whose last bits must not leave the interval.
    weights.low = low.cwiseMin(weights.values);
    weights.high = high.cwiseMax(weights.values);
    return weights;
  }

  Vector<double> values;
  Vector<double> low = {};
  Vector<double> high = {};
};

}  // namespace nestgrad
