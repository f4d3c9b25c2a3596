#include "search/tuning_data.h"

#include <cmath>

#include "base/text.h"

namespace nestgrad {

TuningData::TuningData(const Configuration& centre, const Data& data, bool scores) : whole_(data) {
  centre.application->bind(data, centre.run, ignore_notice);
  criterion = centre.application->criterion();
  metric = criterion.metric;
  least_gain = criterion.least_gain;
  if (criterion.source == Holdout::Source::kNothing) return;
  if (centre.data.holdout > 0) {
    holdout_.emplace(centre.settings, data, criterion.source, scores);
  } else if (!criterion.validation_metric.empty()) {
    metric = criterion.validation_metric;
  } else {
    throw InputError(
        "tuning needs held-out rows to judge by, and this run has none (data.holdout)");
  }
  const Index rows = holdout_ ? holdout_->data.test.rows : data.validation.rows;
  judged_on = " on " + count_of(rows, holdout_ ? "held-out row" : "validation row");
  least_gain = std::max(least_gain, 0.2 / std::sqrt(criterion.row_worth * rows));
}

}  // namespace nestgrad
