#include "problems/portfolio/periods.h"

#include <cmath>

namespace nestgrad {

Periods::Periods(const std::string& name, const Dataset& set, const Data& data, Gaps gaps,
                 const Notify& notify)
    : set_(set), assets_(data.train.width()) {
  const Notify with_remedy = [&](const std::string& notice) {
    notify(notice + "; problem.gaps = \"fill\" keeps them all");
  };
  values_ = data.statistics.once(name, [&] {
    return gaps == Gaps::kFill ? returns_of(set)
                               : complete_rows(set, data.schema.feature_names(), with_remedy);
  });
}

std::vector<PeriodDate> Periods::dates() const {
  constexpr double kSecondsOfAYear = 365.2425 * 86400;
  const Origin& origin = set_.origin;
  const auto is_complete = [&](Index row) {
    for (Index asset = 0; asset < assets_; ++asset) {
      if (std::isnan(set_.at(row, asset, assets_))) return false;
    }
    return true;
  };
  std::vector<PeriodDate> dates;
  for (Index row = 0; row < set_.rows; ++row) {
    if (size() < set_.rows && !is_complete(row)) continue;
    dates.push_back({date_of(set_, row), origin.series.has_calendar
                                             ? 1970 + origin.times[row] / kSecondsOfAYear
                                             : NAN});
  }
  return dates;
}

}  // namespace nestgrad
