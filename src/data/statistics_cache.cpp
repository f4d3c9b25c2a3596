#include "data/statistics_cache.h"

#include "distributed/serialization.h"

namespace nestgrad {
namespace {

template <class T>
std::span<const T> cached(std::map<std::string, Pages<T>>& results, const std::string& name,
                          const std::function<Pages<T>()>& work) {
  if (!results.contains(name)) results.emplace(name, work());
  return results.at(name);
}

template <class T>
void share_cached(Collective& collective, std::map<std::string, Pages<T>>& results) {
  std::vector<std::string> names;
  names.reserve(results.size());
  for (const auto& [name, values] : results) names.push_back(name);
  broadcast_object(collective, names);
  for (const std::string& name : names) share_per_node(collective, results[name]);
}

}  // namespace

std::span<const double> StatisticsCache::once(const std::string& name,
                                              const std::function<Pages<double>()>& work) const {
  return cached(results_->doubles, name, work);
}

std::span<const float> StatisticsCache::floats_once(
    const std::string& name, const std::function<Pages<float>()>& work) const {
  return cached(results_->floats, name, work);
}

void StatisticsCache::share_results(Collective& collective) {
  share_cached(collective, results_->doubles);
  share_cached(collective, results_->floats);
}

}  // namespace nestgrad
