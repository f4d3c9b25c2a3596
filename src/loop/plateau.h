#pragma once

#include <string>

#include "loop/history.h"

namespace nestgrad {

/// The rule for stopping early. A plateau is reached when the best value of `metric` in the second
/// half of the steps so far improves on the best in the first half by less than `least_gain`, and
/// at least `fewest_steps` have been taken. The rule reads only the rows of metrics, so a resumed
/// run stops at the same step as an uninterrupted one.
struct Plateau {
  std::string metric;
  double least_gain = 0;
  Index fewest_steps = 0;

  bool is_reached(const History& history) const;
};

}  // namespace nestgrad
