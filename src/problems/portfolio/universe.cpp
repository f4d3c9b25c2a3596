#include "problems/portfolio/universe.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Halfway between trusting the assets' own means and ignoring them. It was not tuned.
constexpr double kUsualShrinkage = 0.5;

Gaps gaps_for(const PortfolioConfig& config, AssetValues values) {
  if (!config.chooses_gaps) return config.gaps;
  return config.is_plain && values == AssetValues::kReturns ? Gaps::kDrop : Gaps::kFill;
}

/// Returns the sample of the assets that may be held now, and says what was left out or filled in.
Sample whole_sample(const PortfolioConfig& config, const Data& data, const Returns& history,
                    const std::vector<std::string>& names, const Notify& notify) {
  const std::string& source = data.train.source;
  const std::vector<Index> held = assets_to_hold(history, config.min_history);
  if (held.empty()) {
    throw InputError(fmt::format(
        "{}: no asset has a return in the last period and enough before it (problem.min_history)",
        source));
  }
  Sample sample(history, held, data.statistics);
  if (!(sample.unit() > 0)) throw InputError(source + " has returns that never change");
  if (sample.returns().data() == history.data()) return sample;

  std::vector<std::string> ended, young, filled;
  Index missing = 0;
  for (Index i = 0; i < history.cols(); ++i) {
    if (!std::ranges::binary_search(held, i)) {
      (std::isnan(history(history.rows() - 1, i)) ? ended : young).push_back(names[i]);
    } else if (const Index own = history.col(i).array().isNaN().count(); own > 0) {
      filled.push_back(names[i]);
      missing += own;
    }
  }
  if (!ended.empty())
    notify("no weight goes to what has no return in the last period: " + quote_some(ended));
  if (!young.empty())
    notify("no weight goes to what has too few returns (problem.min_history): " +
           quote_some(young));
  if (filled.empty()) return sample;
  notify(fmt::format(
      "{}: kept all {}, and filled in {} of {} from how they move with the other assets; "
      "problem.gaps = \"drop\" keeps only the complete periods",
      source, count_of(history.rows(), "period"), count_of(missing, "missing return"),
      quote_some(filled)));
  return sample;
}

/// It is a tenth, or three times an equal weight if that is more. It never forces a sale that
/// would have a cost.
double usual_cap(Index assets, const Vector<double>& holdings, double cost) {
  const double cap = std::clamp(std::ceil(300.0 / assets) / 100, 0.1, 1.0);
  return cost > 0 ? std::max(cap, holdings.maxCoeff()) : cap;
}

}  // namespace

Universe::Universe(const PortfolioConfig& config, const Data& data, const Notify& notify)
    : names(data.schema.feature_names()),
      series(data.series),
      gaps(gaps_for(config, series.values)),
      train("train", data.train, data, gaps, notify),
      validation("validation", data.validation, data, gaps, notify),
      test("test", data.test, data, gaps, notify),
      sample(whole_sample(config, data, train.returns(), names, notify)),
      mandate(config, data, names),
      max_weight(config.wants_usual_cap
                     ? usual_cap(sample.width(), mandate.holdings, config.turnover_cost)
                     : config.max_weight),
      shrinkage(config.wants_usual_shrinkage ? kUsualShrinkage : config.shrinkage) {
  WeightBounds& bounds = mandate.bounds;
  bounds.upper = bounds.upper.cwiseMin(max_weight);
  for (Index i = 0; i < size(); ++i) {
    if (bounds.lower[i] <= config.min_weight || std::ranges::binary_search(sample.assets(), i))
      continue;
    throw InputError(fmt::format(
        "the bounds cannot be met: {} needs at least {}, but lacks the returns to be held",
        quote(names[i]), bounds.lower[i]));
  }
  if (const std::string obstacle = bounds.only(sample.assets()).obstacle(); !obstacle.empty()) {
    std::vector<std::string> keys;
    if (config.min_weight > 0)
      keys.push_back(fmt::format("problem.min_weight = {}", config.min_weight));
    if (max_weight < 1) keys.push_back(fmt::format("problem.max_weight = {}", max_weight));
    if (config.max_group_weight < 1)
      keys.push_back(fmt::format("problem.max_group_weight = {}", config.max_group_weight));
    if (!config.bounds_file.empty()) keys.push_back(config.bounds_file);
    throw InputError(fmt::format("the bounds on {} cannot be met ({}): {}",
                                 count_of(sample.width(), "asset"), join(keys), obstacle));
  }
  if (mandate.holdings.size() > 0 && config.turnover_cost == 0)
    notify("problem.turnover_cost is 0, so the holdings do not change the answer");
}

Allocation::Terms Universe::terms(const PortfolioConfig& config) const {
  Allocation::Terms terms{config.risk, mandate.bounds.only(sample.assets()), shrinkage,
                          config.turnover_cost};
  if (terms.cost > 0) terms.holdings = mandate.holdings(sample.assets());
  return terms;
}

}  // namespace nestgrad
