#include "search/search_space.h"

#include <algorithm>
#include <cmath>

#include "model/training.h"

namespace nestgrad {

SearchSpace::SearchSpace(const Configuration& centre, const std::vector<std::string>& further,
                         const Settings& fixed, Index candidates)
    : centre_(centre.resolved()) {
  for (const Options::Declaration& option : centre.options.declarations()) {
    const std::string& key = option.key;
    const bool is_rate = option.takes_schedule && is_within(key, "solver") && key != "solver.delta";
    if (!is_rate && std::ranges::count(further, key) == 0) continue;
    const double own = centre_.number(key);
    const Setting* given = fixed.find(key);
    if (own == 0 || (given != nullptr && !given->value.is_auto())) continue;

    Random random(centre.run.key("tune").child(key));
    std::vector<Index> slots = row_numbers(candidates);
    draw_to_front(slots, candidates, random);
    keys_.push_back(key);
    std::vector<double>& values = values_.emplace_back(1, own);
    for (const Index slot : slots) {
      const double decades = 2 * (slot + random.uniform()) / candidates - 1;
      values.push_back(std::min(rounded(own * std::pow(10, decades)), option.range.highest));
    }
  }
}

Settings SearchSpace::applied(Index candidate, Settings settings) const {
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    for (const auto& [key, setting] : centre_.entries()) {
      if (is_within(key, keys_[k])) settings.set(key, setting.value);
    }
    settings.replace_value(keys_[k], value(candidate, k));
  }
  return settings;
}

}  // namespace nestgrad
