#include "data/statistics_cache.h"

#include "distributed/serialization.h"

namespace nestgrad {

std::span<const double> StatisticsCache::once(const std::string& name,
                                              const std::function<Pages<double>()>& work) const {
  if (!results_->contains(name)) results_->emplace(name, work());
  return results_->at(name);
}

void StatisticsCache::share_results(Collective& collective) {
  std::vector<std::string> names;
  for (const auto& [name, values] : *results_) names.push_back(name);
  broadcast_object(collective, names);
  for (const std::string& name : names) share_per_node(collective, (*results_)[name]);
}

}  // namespace nestgrad
