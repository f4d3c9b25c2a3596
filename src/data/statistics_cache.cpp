#include "data/survey.h"

#include "core/share.h"

namespace nestgrad {

std::span<const double> Survey::once(const std::string& name,
                                     const std::function<Pages<double>()>& work) const {
  if (!results_->contains(name)) results_->emplace(name, work());
  return results_->at(name);
}

void Survey::share_results(Team& team) {
  std::vector<std::string> names;
  for (const auto& [name, values] : *results_) names.push_back(name);
  share(team, names);
  for (const std::string& name : names) share_per_node(team, (*results_)[name]);
}

}  // namespace nestgrad
