#pragma once

#include "job/plan.h"

namespace nestgrad {

/// The rows on which candidate settings are trained and judged. A test file is never among them.
struct TuningData {
  /// Takes the plan's held-out rows, or else its validation rows. The plan must outlive this
  /// object. Throws an InputError if the problem needs such rows, and there are none.
  explicit TuningData(Plan& plan);

  /// Returns the deciding metric's name for display, without the prefix "test_".
  std::string metric_name() const { return metric.substr(metric.starts_with("test_") ? 5 : 0); }

  const Data& data;
  const SelectionCriterion criterion;
  /// The name of the deciding metric in a trial's results.
  std::string metric = criterion.metric;
  /// A phrase for messages, such as " on 200 held-out rows". It is empty if the problem is not
  /// judged on held-out or validation rows.
  std::string judged_on;
  /// The gain that a candidate needs in order to replace the defaults. It is about what the best of
  /// many candidates gains by chance, 0.2 / sqrt(effective rows), or the criterion's least gain if
  /// that is larger.
  double least_gain = criterion.least_gain;
};

}  // namespace nestgrad
