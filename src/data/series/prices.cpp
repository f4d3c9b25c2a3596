#include "data/series/prices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/interruption.h"
#include "base/text.h"
#include "data/table/cells/written_date.h"

namespace nestgrad {
namespace {

/// The most time between two prices that an exchange's holidays explain, as at the lunar new year.
constexpr double kLongestHoliday = 12 * kSecondsInADay;
/// The same for Easter, which is all that is assumed where no later price shows that trade went on.
constexpr double kLongestWeekend = 5 * kSecondsInADay;

double reach_of(const Periods& periods) {
  std::vector<double> steps;
  for (Index row = 1; row < periods.set.rows; ++row)
    steps.push_back(periods.time_of(row) - periods.time_of(row - 1));
  if (steps.empty()) return 0;
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return std::max(1.6 * *middle, periods.set.origin.series.has_calendar ? kLongestWeekend : 0);
}

/// Gives an asset its last price on the days when it was not traded, and returns their number.
/// `before` is its price before the first row, at the time `since`.
Index hold_through_holidays(const Periods& periods, Index asset, float before, double since) {
  const Index rows = periods.set.rows;
  Index held = 0;
  for (Index row = 0, first = 0; row <= rows; ++row) {
    if (row < rows && std::isnan(periods.at(row, asset))) continue;
    const double length = periods.time_of(std::min(row, rows - 1)) - since;
    if (!std::isnan(before) && length <= (row < rows ? kLongestHoliday : kLongestWeekend)) {
      for (; first < row; ++first, ++held) periods.at(first, asset) = before;
    }
    if (row == rows) break;
    first = row + 1, before = periods.at(row, asset), since = periods.time_of(row);
  }
  return held;
}

}  // namespace

LastPrices turn_prices_into_returns(const Periods& periods, const std::vector<LastPrices>& earlier,
                                    const Notify& notify) {
  Dataset& set = periods.set;
  const bool has_calendar = set.origin.series.has_calendar;
  const auto start = std::ranges::find_if(earlier, [&](const LastPrices& last) {
    const double wait = periods.time_of(0) - last.time;
    return last.has_calendar == has_calendar && wait > 0 && wait <= last.reach;
  });
  const bool continues = start != earlier.end();
  LastPrices last{{}, periods.time_of(set.rows - 1), reach_of(periods), has_calendar};
  Index held = 0;
  std::vector<std::string> with_holidays, with_gaps;
  for (Index asset = 0; asset < periods.width(); ++asset) {
    interruption_point();
    float before = continues ? start->prices[asset] : NAN;
    const Index own =
        has_calendar ? hold_through_holidays(periods, asset, before, continues ? start->time : 0)
                     : 0;
    held += own;
    if (own > 0) with_holidays.push_back(periods.assets[asset]);
    Index starts = std::isnan(before) ? 0 : 1;
    for (Index row = 0; row < set.rows; ++row) {
      float& cell = periods.at(row, asset);
      starts += std::isnan(before) && !std::isnan(cell) ? 1 : 0;
      const double previous = std::exchange(before, cell);
      cell = static_cast<float>(cell / previous - 1);
    }
    if (starts > 1) with_gaps.push_back(periods.assets[asset]);
    last.prices.push_back(before);
  }
  periods.remove_empty();
  if (held > 0) {
    notify(fmt::format("{}: the last price holds for {}, as on a holiday, in {}", set.source,
                       count_of(held, "missing one"), quote_some(with_holidays)));
  }
  if (!with_gaps.empty()) {
    notify(fmt::format("{}: the change across a gap in the prices is no period's return, in {}",
                       set.source, quote_some(with_gaps)));
  }
  return last;
}

}  // namespace nestgrad
