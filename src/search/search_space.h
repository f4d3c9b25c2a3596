#pragma once

#include <string>
#include <vector>

#include "job/configuration.h"

namespace nestgrad {

/// The keys that `tune` varies, and the values that it tries.
class SearchSpace {
 public:
  /// The solver's step sizes and weights, and the `further` keys, around their values in `centre`.
  /// Those that are 0, or set in `fixed`, stay as they are.
  SearchSpace(const Configuration& centre, const std::vector<std::string>& further,
              const Settings& fixed, Index candidates);

  const std::vector<std::string>& keys() const { return keys_; }
  /// Candidate 0 is the centre. The others form a Latin hypercube, from a tenth to ten times it.
  double value(Index candidate, std::size_t key) const { return values_[key][candidate]; }
  /// `settings` with a candidate's values, and with the shapes of the schedules among them.
  Settings applied(Index candidate, Settings settings) const;

 private:
  Settings centre_;
  std::vector<std::string> keys_;
  std::vector<std::vector<double>> values_;
};

}  // namespace nestgrad
