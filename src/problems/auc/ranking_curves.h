#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/report_figure.h"

namespace nestgrad {

/// The ROC and the precision-recall curves of some ways to rank the same rows.
class RankingCurves {
 public:
  /// `rows` names them in the titles, as in "test".
  explicit RankingCurves(const std::string& rows);

  /// Scores that are not all numbers are passed over.
  void add(const std::string& name, std::span<const double> scores,
           std::span<const std::int32_t> positive);
  std::vector<ReportFigure> figures() const { return {roc_, precision_}; }

 private:
  ReportFigure roc_;
  ReportFigure precision_;
};

}  // namespace nestgrad
