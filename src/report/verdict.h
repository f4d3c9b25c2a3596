#pragma once

#include <string>

#include "loop/outcome.h"

namespace nestgrad {

struct Verdict {
  /// Empty if there is nothing to compare.
  std::string sentence;
  bool beats_all = false;
};

/// Compares a run with its best baseline, by the first metric that they share.
Verdict verdict_on(const Outcome& outcome);

}  // namespace nestgrad
