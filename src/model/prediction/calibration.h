#pragma once

#include <cstdint>
#include <span>

#include "base/metrics.h"
#include "checkpoint/report_figure.h"

namespace nestgrad {

/// Turns the scores of a binary ranking model into probabilities and yes-or-no decisions.
struct Calibration {
  using Scores = std::span<const double>;
  /// Each entry is 1 for a positive row, and 0 for a negative row.
  using Sides = std::span<const std::int32_t>;

  /// Fits Platt's (1999) logistic function, which keeps the order of the scores, and chooses the
  /// threshold with the best F1. There must be both positive and negative rows.
  static Calibration fit(Scores scores, Sides sides);

  double probability(double score) const;
  /// Whether a row with this score is predicted to be positive.
  bool flags(double score) const { return probability(score) > threshold; }

  /// Returns the precision, recall, F1 and Brier score. `rows` is the prefix of their names.
  Metrics metrics(const std::string& rows, Scores scores, Sides sides) const;
  /// Returns a reliability diagram: the share of positives against the predicted probability, in
  /// bins.
  ReportFigure reliability(const std::string& rows, Scores scores, Sides sides) const;

  double slope = 1;
  double intercept = 0;
  double threshold = 0.5;
};

}  // namespace nestgrad
