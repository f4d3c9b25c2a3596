#pragma once

#include "problems/portfolio/portfolio_config.h"
#include "problems/portfolio/weight_bounds.h"

namespace nestgrad {

/// What the files problem.bounds and problem.holdings say about the assets of the training data.
struct Mandate {
  /// Rank 0 reads the files, and the other ranks get their content from `data.statistics`, without
  /// the groups' names. Throws an InputError that names the line of a mistake.
  Mandate(const PortfolioConfig& config, const Data& data, const std::vector<std::string>& assets);

  /// Tells the files' content from any other.
  std::string fingerprint;
  /// They include the keys that bound all assets and groups alike.
  WeightBounds bounds;
  /// It is empty if there are none.
  Vector<double> holdings;
};

}  // namespace nestgrad
