#pragma once

#include <string>

#include "loop/history.h"

namespace nestgrad {

/// Says when a run has gone on long enough: when the second half of its steps has bettered the best
/// of the first half by less than `least_gain`. It looks at nothing but the rows of metrics, so a
/// restart decides as the first run would have.
struct Plateau {
  std::string metric;
  double least_gain = 0;
  Index fewest_steps = 0;

  bool is_reached(const History& history) const;
};

}  // namespace nestgrad
