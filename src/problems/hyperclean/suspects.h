#pragma once

#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "data/table/columns.h"
#include "model/classifier.h"

namespace nestgrad {

/// Uses the cleaned model to score how likely each training label is to be wrong, and presents the
/// scores as files, text and a figure.
class Suspects {
 public:
  /// `x` holds the logits of the rows' weights. `noisy` must outlive this object.
  Suspects(Classifier& classifier, const Examples& noisy, const FrozenModel& model,
           ConstView<float> x);

  /// For each row, the probability that its label is wrong, given the model and the estimated
  /// noise.
  const std::vector<double>& scores() const { return scores_; }
  /// Returns the content of suspects.csv.
  std::string csv() const;
  /// Returns the content of cleaned.csv, which is the training table with each row's likeliest
  /// label. If that table cannot be reproduced, it lists only the rows and their labels.
  std::string cleaned_csv(const Columns& columns) const;
  /// Returns the expected number of wrong labels.
  double wrong_labels() const;
  /// Returns text for the summary: how many labels look wrong, and the most suspect rows.
  std::string summary() const;
  /// Returns a table of the most suspect rows, with their images or their first few features.
  ReportFigure figure(const Schema& schema) const;

 private:
  /// Returns the sentences that say how many labels look wrong.
  std::string estimate() const;

  const Examples& noisy_;
  const std::vector<std::string>& classes_;
  /// Whether there are so few rows that the model probably memorized some wrong labels.
  bool few_rows_;
  std::vector<double> scores_;
  std::vector<float> weights_;
  /// Each row's likeliest class.
  std::vector<Index> suggested_;
  /// Each row's likeliest class other than its label.
  std::vector<Index> alternatives_;
  /// The rows in order of decreasing score.
  std::vector<Index> order_;
};

}  // namespace nestgrad
