#include "search/search_space.h"

#include <algorithm>
#include <cmath>

#include "model/training.h"

namespace nestgrad {

SearchSpace::SearchSpace(const Configuration& centre, const std::vector<std::string>& extra_keys,
                         const Settings& fixed, Index candidates)
    : centre_(centre.resolved()) {
  for (const Options::Declaration& option : centre.options.declarations()) {
    const std::string& key = option.key;
    const bool is_rate = option.takes_schedule && is_within(key, "solver") && key != "solver.delta";
    if (!is_rate && std::ranges::count(extra_keys, key) == 0) continue;
    const double default_value = centre_.number(key);
    const Setting* given = fixed.find(key);
    if (default_value == 0 || (given != nullptr && !given->value.is_auto())) continue;

    // The range of log10(factor), [-1, 1], is cut into one slot for each candidate. The candidates
    // take the slots in a random order, and a uniform point within each.
    Random random(centre.run.key("tune").child(key));
    std::vector<Index> slots = row_numbers(candidates);
    draw_to_front(slots, candidates, random);
    keys_.push_back(key);
    std::vector<double>& values = values_.emplace_back(1, default_value);
    for (const Index slot : slots) {
      const double decades = 2 * (slot + random.uniform()) / candidates - 1;
      values.push_back(
          std::min(rounded(default_value * std::pow(10, decades)), option.range.highest));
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
