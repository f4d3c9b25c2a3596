#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The share of rows whose largest logit is their label's. `logits` holds the rows in turn.
double accuracy(std::span<const float> logits, std::span<const std::int32_t> labels);

/// The softmax of one row's logits.
std::vector<double> probabilities(std::span<const float> logits);

struct Ranking {
  /// The area under the ROC curve.
  double auc;
  double average_precision;
};

/// How well high scores pick out the rows with `positive` 1. Tied rows are found together. The
/// figures are NaN if they are undefined.
Ranking rate_ranking(std::span<const double> scores, std::span<const std::int32_t> positive);

/// A 95% interval for the AUC of other rows like these, by the variance of DeLong, DeLong and
/// Clarke-Pearson (1988) on the logit scale. NaN with fewer than two rows on a side, or no overlap.
std::pair<double, double> auc_interval(std::span<const double> scores,
                                       std::span<const std::int32_t> positive);

/// Positions by falling score; ties keep their order.
std::vector<Index> highest_first(std::span<const double> scores);

}  // namespace nestgrad
