#pragma once

#include "nestgrad/core/metric.h"

namespace nestgrad {

/// Lets a Metric be sent between ranks.
template <class Archive>
void serialize(Archive& archive, Metric& metric, unsigned /*version*/) {
  archive& metric.name& metric.value;
}

/// The name of a metric that marks a baseline as violating the problem's constraint, such as a
/// portfolio's limit on risk. Such a baseline is not considered when the best result is chosen.
inline constexpr const char* kOverLimit = "over_limit";

/// The name of the metric that gives the standard error of a run's lead over its best baseline, on
/// the first metric that both have.
inline constexpr const char* kLeadError = "lead_standard_error";
/// The name of the metric that gives the number of rows behind a run's test accuracy.
inline constexpr const char* kScoredRows = "test_rows";

/// Returns -1 if lower values of the metric are better, and 1 if higher values are.
inline double direction_of(std::string_view name) {
  const bool falls = name.ends_with("loss") || name.ends_with("risk") ||
                     name.ends_with("discrepancy") || name.ends_with("perplexity");
  return falls ? -1 : 1;
}

}  // namespace nestgrad
