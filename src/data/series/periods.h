#pragma once

#include <string>
#include <vector>

#include "base/notify.h"
#include "data/dataset.h"

namespace nestgrad {

/// A set whose rows are periods and whose features are assets, while it is turned into returns.
struct Periods {
  Dataset& set;
  const std::vector<std::string>& assets;

  Index width() const { return std::ssize(assets); }
  float& at(Index row, Index asset) const { return set.numbers[row * width() + asset]; }
  /// Returns a number that grows with a row's time. Without dates, that is the row's number.
  double time_of(Index row) const;
  /// Returns "FILE:LINE: column 'NAME' holds VALUE", for a message.
  std::string cell_text(Index row, Index asset) const;

  /// Puts the oldest row first. The rows keep their numbers.
  void sort() const;
  /// Removes the rows in which no asset has a value, and returns how many those were.
  Index remove_empty() const;
};

}  // namespace nestgrad
