#pragma once

#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "data/data.h"
#include "problems/findings.h"
#include "problems/hyperclean/label_judgement.h"

namespace nestgrad {

/// Presents the judgement of the training labels as files, text and a figure.
class Suspects {
 public:
  /// `x` holds the logits of the rows' weights. `noisy` and `found` must outlive this object.
  Suspects(const Examples& noisy, const LabelJudgement& found, ConstView<float> x);

  /// Returns suspects.csv, and cleaned.csv, which is the training table with each row's suggested
  /// label. If that table cannot be reproduced, it lists only the rows and their labels. A Parquet
  /// or Feather table is also returned in its own format.
  std::vector<Findings::File> files(const Data& data) const;
  /// Returns text for the summary: how many labels look wrong, and the most suspect rows.
  std::string summary() const;
  /// Returns a table of the most suspect rows, with their images or their first few features.
  ReportFigure figure(const Schema& schema) const;
  /// Returns the sentences that say how many labels look wrong.
  std::string estimate() const;

 private:
  /// Returns the content of suspects.csv.
  std::string csv() const;
  /// Returns a sentence on the classes that cleaned.csv makes clearly smaller, or nothing.
  std::string shrunken_classes() const;

  const Examples& noisy_;
  const LabelJudgement& found_;
  const std::vector<std::string>& classes_;
  std::vector<float> weights_;
  /// The rows in order of decreasing score.
  std::vector<Index> order_;
};

}  // namespace nestgrad
