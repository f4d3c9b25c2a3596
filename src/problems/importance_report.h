#pragma once

#include <functional>
#include <vector>

#include "data/data.h"
#include "model/prediction/altered_rows.h"
#include "problems/findings.h"

namespace nestgrad {

struct ImportanceOptions {
  /// Whether the model has learnt from the validation rows, which then cannot judge it.
  bool trains_on_validation = false;
  /// Whether the training rows are like those on which the model will be used, and so can judge it.
  bool training_rows_are_typical = true;
  /// Returns the labels by which the model is judged on a set. By default they are the set's own.
  std::function<std::vector<std::int32_t>(const Dataset&)> labels_of = {};
};

/// Adds importance.csv, its figure and a line of remarks to `findings`, or else a note that says
/// why there are none. Data without columns, such as images, gets neither.
///
/// It permutes the test rows of `data`, or the training rows of a cross-fitted model, or the
/// validation rows. A run without a test file therefore passes its hold-out run's model and data.
void report_importance(const FittedModel& model, const Data& data, Findings& findings,
                       const ImportanceOptions& options = {});

}  // namespace nestgrad
