#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/report_figure.h"

namespace nestgrad {

/// Builds the report's ROC and precision-recall figures, with a curve for each model that ranks the
/// same rows.
class RankingCurves {
 public:
  /// `rows` is the name of the rows in the titles, such as "test".
  explicit RankingCurves(const std::string& rows);

  /// Adds one model's curve to both figures, unless any of its scores is NaN.
  void add(const std::string& name, std::span<const double> scores,
           std::span<const std::int32_t> positive);
  std::vector<ReportFigure> figures() const { return {roc_, precision_}; }

 private:
  ReportFigure roc_;
  ReportFigure precision_;
};

}  // namespace nestgrad
