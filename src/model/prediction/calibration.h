#pragma once

#include <cstdint>
#include <span>

#include "base/metrics.h"
#include "checkpoint/report_figure.h"

namespace nestgrad {

/// Turns a ranking's scores into probabilities and decisions.
struct Calibration {
  using Scores = std::span<const double>;
  /// 1 for a positive row, and 0 for the others.
  using Sides = std::span<const std::int32_t>;

  /// Platt's (1999) logistic fit, which keeps the scores' order, and the threshold with the best
  /// F1. Both sides must occur.
  static Calibration fit(Scores scores, Sides sides);

  double probability(double score) const;
  bool flags(double score) const { return probability(score) > threshold; }

  /// The precision, recall, F1 and Brier score, each named after `rows`.
  Metrics metrics(const std::string& rows, Scores scores, Sides sides) const;
  /// The share of positives against the probability, in bins.
  ReportFigure reliability(const std::string& rows, Scores scores, Sides sides) const;

  double slope = 1;
  double intercept = 0;
  double threshold = 0.5;
};

}  // namespace nestgrad
