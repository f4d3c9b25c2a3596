#pragma once

#include "job/plan.h"

namespace nestgrad {

/// The rows that candidates are trained and judged on, which are never those of a test file.
class TuningData {
 public:
  /// Binds the centre's application. The data must outlive it. Throws an InputError if the problem
  /// needs held-out rows, and the centre has none.
  TuningData(const Configuration& centre, const Data& data, bool scores);

  const Data& data() const { return holdout_ ? holdout_->data : whole_; }
  std::string metric_name() const { return metric.substr(metric.starts_with("test_") ? 5 : 0); }

  SelectionCriterion criterion;
  std::string metric;
  /// For a person, as in " on 200 held-out rows"; empty if the problem has no such rows.
  std::string judged_on;
  /// What the best of many candidates gains by luck, or the problem's least gain if that is more.
  double least_gain = 0;

 private:
  const Data& whole_;
  std::optional<HoldoutRun> holdout_;
};

}  // namespace nestgrad
