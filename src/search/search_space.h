#pragma once

#include <string>
#include <vector>

#include "job/configuration.h"

namespace nestgrad {

/// The keys that tuning varies, and the value of each key for each candidate.
class SearchSpace {
 public:
  /// Varies the solver's step sizes and weights, and the `extra_keys`, around their values in
  /// `centre`. A key is not varied if its value is 0, or if `fixed` sets it.
  SearchSpace(const Configuration& centre, const std::vector<std::string>& extra_keys,
              const Settings& fixed, Index candidates);

  const std::vector<std::string>& keys() const { return keys_; }
  /// Returns a candidate's value for `keys()[key]`. Candidate 0 is the centre. The other candidates
  /// form a Latin hypercube on a log scale, from a tenth to ten times the centre, capped at the
  /// highest value that the key accepts.
  double value(Index candidate, std::size_t key) const { return values_[key][candidate]; }
  /// Returns `settings` with a candidate's values. A key that is a schedule keeps the shape that it
  /// has in the centre.
  Settings applied(Index candidate, Settings settings) const;

 private:
  Settings centre_;
  std::vector<std::string> keys_;
  std::vector<std::vector<double>> values_;
};

}  // namespace nestgrad
