#pragma once

#include <string>
#include <vector>

#include "data/holdout.h"

namespace nestgrad {

/// How a problem's runs are judged without the test rows: for their length, and against each other.
struct SelectionCriterion {
  /// Where a twin run can take its held-out rows from.
  Holdout::Source source = Holdout::Source::kNothing;
  /// The metric that counts: on those rows, or without any on the run's own.
  std::string metric;
  /// The same on the validation rows, if there are any and training leaves them alone.
  std::string validation_metric = {};
  /// Whether the answer itself needs held-out rows.
  bool calibrates = false;
  /// A change in those metrics that nobody would miss.
  double least_gain = 0.001;
  /// What a scored row counts for, where the figure rests on a rare class.
  double row_worth = 1;
  /// The length of a run that cannot tell its progress. One that can takes at least half as many.
  Index usual_steps = 0;
  /// 0 if progress never decides the length.
  Index most_steps = 0;
  /// What `tune` may vary, besides the solver's step sizes.
  std::vector<std::string> tuned = {};

  bool has_fair_rows(const Data& data) const {
    return !data.test.empty() || !validation_metric.empty();
  }
};

}  // namespace nestgrad
