#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

// Tells prices from returns, and percentages from fractions. A set's rows must be in the order of
// time, and its values in `numbers`.

namespace nestgrad {

/// Returns the value of problem.values that stands for these values.
std::string name_of(AssetValues values);

/// Returns what an asset's cells are, or nothing if they do not show it. Returns change sign or
/// vary widely, prices stay near the last one, and gross returns scatter around 1.
std::optional<AssetValues> values_of_asset(const Dataset& set, Index asset);
/// Returns the same for a whole set, by the vote of its assets.
std::optional<AssetValues> values_of_set(const Dataset& set);

/// How large a set's returns usually are. No figure depends on the few most extreme cells.
struct ReturnSizes {
  explicit ReturnSizes(const Dataset& set);

  /// The median size of the returns that are not 0.
  double usual = 0;
  /// The size, and the loss, that one return in a hundred exceeds.
  double large = 0;
  double large_loss = 0;
};

}  // namespace nestgrad
