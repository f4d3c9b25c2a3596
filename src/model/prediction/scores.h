#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Returns the share of rows whose label has the largest logit. `logits` is in row-major order.
double accuracy(std::span<const float> logits, std::span<const std::int32_t> labels);

/// Returns the softmax of one row's logits.
std::vector<double> probabilities(std::span<const float> logits);

/// The quality of a ranking of rows by their scores.
struct Ranking {
  /// The area under the ROC curve.
  double auc;
  double average_precision;
  /// The area up to a false-positive rate, standardized as by McClish (1989), so that chance gives
  /// 0.5 and a perfect ranking 1.
  double partial_auc;
  /// The largest share of the positives that a threshold finds without exceeding that rate.
  double recall_at_max_fpr;
};

/// Measures how well high scores identify the rows whose `positive` is 1. Rows with equal scores
/// pass the threshold together. A measure that is undefined is NaN.
Ranking rate_ranking(std::span<const double> scores, std::span<const std::int32_t> positive,
                     double max_fpr = 1);

/// Does the same for a fixed number of rows, without allocating.
class Ranker {
 public:
  /// Each negative row counts `negative_weight` times, which corrects for a thinned sample.
  Ranker(Index rows, double max_fpr, double negative_weight = 1)
      : order_(rows), max_fpr_(max_fpr), negative_weight_(negative_weight) {}

  Ranking rate(std::span<const double> scores, std::span<const std::int32_t> positive);

 private:
  /// Each row's score, and whether it is positive.
  std::vector<std::pair<double, bool>> order_;
  double max_fpr_;
  double negative_weight_;
};

/// Returns a 95% confidence interval for the AUC, using the variance of DeLong, DeLong and
/// Clarke-Pearson (1988) on the logit scale. The bounds are NaN if either class has fewer than two
/// rows, or if the classes' scores do not overlap.
std::pair<double, double> auc_interval(std::span<const double> scores,
                                       std::span<const std::int32_t> positive);

/// Returns the indices in order of decreasing score. Ties keep their order, and NaNs come last.
std::vector<Index> highest_first(std::span<const double> scores);

}  // namespace nestgrad
