#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "distributed/shared_pages.h"

namespace nestgrad {

/// Caches statistics that a problem computes from all of its rows. Rank 0 computes each one and
/// shares it, so the other ranks need neither the rows nor a copy of their own. Copies of a cache
/// refer to the same results.
class StatisticsCache {
 public:
  /// Returns the values stored under `name`, and calls `work` to compute them if there are none.
  /// They stay valid as long as any copy of the cache exists.
  std::span<const double> once(const std::string& name,
                               const std::function<Pages<double>()>& work) const;
  /// The same for values in single precision.
  std::span<const float> floats_once(const std::string& name,
                                     const std::function<Pages<float>()>& work) const;
  /// Gives every rank the results of rank 0. This call is collective.
  void share_results(Collective& collective);

 private:
  struct Results {
    std::map<std::string, Pages<double>> doubles;
    std::map<std::string, Pages<float>> floats;
  };

  std::shared_ptr<Results> results_ = std::make_shared<Results>();
};

}  // namespace nestgrad
