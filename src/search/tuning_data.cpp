#include "search/tuning_data.h"

#include <cmath>

#include "base/text.h"

namespace nestgrad {

TuningData::TuningData(Plan& plan)
    : data(plan.holdout() != nullptr ? plan.holdout()->data : plan.data()),
      criterion(plan.experiment().criterion()) {
  if (criterion.source == Holdout::Source::kNothing) {
    if (criterion.metric.ends_with("_return"))
      judged_on = " on the training periods, which shows only how near the optimum a solver comes";
    return;
  }
  const bool held_out = plan.holdout() != nullptr;
  if (!held_out) metric = criterion.validation_metric;
  if (metric.empty()) {
    throw InputError(
        "tuning needs held-out rows to judge by, and this run has none (data.holdout)");
  }
  const bool validates = !held_out && metric.starts_with("validation_");
  const Index rows = held_out    ? data.test.rows
                     : validates ? data.validation.rows
                                 : criterion.out_of_fold_rows;
  judged_on = " on " + count_of(rows, validates ? "validation row" : "held-out row");
  least_gain = std::max(least_gain, 0.2 / std::sqrt(criterion.row_worth * rows));
}

}  // namespace nestgrad
