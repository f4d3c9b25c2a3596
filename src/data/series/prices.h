#pragma once

#include <vector>

#include "data/series/periods.h"

namespace nestgrad {

/// Where a set of prices ended, so that a later set can go on from there.
struct LastPrices {
  /// Each asset's price in the last period, or NaN.
  std::vector<float> prices;
  double time = 0;
  /// The longest time after that at which the next period can follow.
  double reach = 0;
  bool has_calendar = false;
};

/// Replaces each price by the share by which it differs from that of the period before, and removes
/// the first period. That stays if it follows directly on one of the `earlier` sets. A price holds
/// through a holiday. A longer gap has no returns, and neither has the first period after it.
LastPrices turn_prices_into_returns(const Periods& periods, const std::vector<LastPrices>& earlier,
                                    const Notify& notify);

}  // namespace nestgrad
