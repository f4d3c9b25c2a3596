#include "job/arena.h"

#include <cmath>

#include "core/text.h"

namespace nestgrad {

Arena::Arena(const Configuration& centre, const Data& data, bool scores) : whole_(data) {
  centre.application->bind(data, centre.run, [](const std::string&) {});
  judging = centre.application->judging();
  figure = judging.figure;
  least_gain = judging.least_gain;
  if (judging.source == Holdout::Source::kNothing) return;
  if (centre.data.holdout > 0) {
    twin_.emplace(centre.settings, data, judging.source, scores);
  } else if (!judging.validation_figure.empty()) {
    figure = judging.validation_figure;
  } else {
    throw InputError(
        "tuning needs held-out rows to judge by, and this run has none (data.holdout)");
  }
  const Index rows = twin_ ? twin_->data.test.rows : data.validation.rows;
  judged_on = " on " + count_of(rows, twin_ ? "held-out row" : "validation row");
  least_gain = std::max(least_gain, 0.2 / std::sqrt(judging.row_worth * rows));
}

}  // namespace nestgrad
