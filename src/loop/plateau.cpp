#include "loop/plateau.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {

bool Plateau::is_reached(const History& history) const {
  const Index column = std::ranges::find(history.columns(), metric) - history.columns().begin();
  if (history.last_step() < fewest_steps || column == std::ssize(history.columns())) return false;
  double earlier = NAN, later = NAN;
  for (Index index = 0; index < history.rows(); ++index) {
    const std::span<const double> row = history.row(index);
    double& best = 2 * row[0] <= history.last_step() ? earlier : later;
    best = std::fmax(best, direction_of(metric) * row[column]);
  }
  return later - earlier < least_gain;
}

}  // namespace nestgrad
