#pragma once

#include "job/plan.h"

namespace nestgrad {

/// The rows on which candidate settings are trained and judged. A test file is never among them.
struct TuningData {
  /// Takes the plan's held-out rows, or else its validation rows. The plan must outlive this
  /// object. Throws an InputError if the problem needs such rows, and there are none.
  explicit TuningData(Plan& plan);

  /// The deciding metric as a person reads it, without "test_".
  std::string metric_name() const { return metric.substr(metric.starts_with("test_") ? 5 : 0); }

  const Data& data;
  const SelectionCriterion criterion;
  /// The deciding metric, as a trial names it.
  std::string metric = criterion.metric;
  /// Words such as " on 200 held-out rows". They are empty if the problem judges on no such rows.
  std::string judged_on;
  /// The gain that a candidate needs in order to replace the defaults: about what the best of many
  /// gains by luck, or the criterion's least gain if that is more.
  double least_gain = criterion.least_gain;
};

}  // namespace nestgrad
