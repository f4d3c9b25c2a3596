#pragma once

#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "data/table/columns.h"
#include "model/classifier.h"

namespace nestgrad {

/// A cleaned model's verdict on each training row.
class Suspects {
 public:
  /// `x` holds the logits of the rows' weights. `noisy` must outlive it.
  Suspects(Classifier& classifier, const Examples& noisy, const FrozenModel& model,
           ConstView<float> x);

  /// The probability that the label is wrong, given the model and the estimated noise.
  const std::vector<double>& scores() const { return scores_; }
  /// The content of suspects.csv.
  std::string csv() const;
  /// The content of cleaned.csv: the training table with the likeliest labels, or else those alone.
  std::string cleaned_csv(const Columns& columns) const;
  /// The expected number of wrong labels.
  double wrong_labels() const;
  /// For a person: how many labels are wrong, and the first few.
  std::string digest() const;
  /// The most suspect rows, as pictures or with their first features.
  ReportFigure figure(const Schema& schema) const;

 private:
  std::string estimate() const;

  const Examples& noisy_;
  const std::vector<std::string>& classes_;
  bool few_rows_;
  std::vector<double> scores_;
  std::vector<float> weights_;
  std::vector<Index> suggested_;
  /// The likeliest class but for the label.
  std::vector<Index> rivals_;
  std::vector<Index> order_;
};

}  // namespace nestgrad
