#pragma once

#include <string>

#include "loop/outcome.h"

namespace nestgrad {

/// Says whether a run did better than its baselines.
struct Verdict {
  /// The sentence for the user. It is empty if there is no baseline to compare with.
  std::string sentence;
  /// Whether the run beats the best baseline, on held-out rows, by more than twice the standard
  /// error of its lead.
  bool beats_all = false;
};

/// Compares a run with its best baseline, on the first of its metrics that some baseline also has.
/// A portfolio is compared on its mean return out of sample.
Verdict verdict_on(const Outcome& outcome);

}  // namespace nestgrad
