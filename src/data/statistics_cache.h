#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "distributed/shared_pages.h"

namespace nestgrad {

/// What a problem works out from all its rows. The aggregator does so once, and the other ranks
/// need neither the time, nor the rows, nor a copy of their own. Copies share their results.
class StatisticsCache {
 public:
  /// Calls `work` unless its result is known. The values last as long as the survey.
  std::span<const double> once(const std::string& name,
                               const std::function<Pages<double>()>& work) const;
  /// Collective: gives every rank the aggregator's results.
  void share_results(Collective& collective);

 private:
  using Results = std::map<std::string, Pages<double>>;

  std::shared_ptr<Results> results_ = std::make_shared<Results>();
};

}  // namespace nestgrad
