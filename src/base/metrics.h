#pragma once

#include "nestgrad/core/metric.h"

namespace nestgrad {

template <class Archive>
void serialize(Archive& archive, Metric& metric, unsigned /*version*/) {
  archive& metric.name& metric.value;
}

/// Marks a baseline that breaks the problem's limit, and so is no rival of the answer.
inline constexpr const char* kOverLimit = "over_limit";

/// -1 for a metric of which less is better, and otherwise 1.
inline double direction_of(std::string_view name) {
  const bool falls =
      name.ends_with("loss") || name.ends_with("risk") || name.ends_with("discrepancy");
  return falls ? -1 : 1;
}

}  // namespace nestgrad
