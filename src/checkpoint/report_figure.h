#pragma once

#include <string>
#include <vector>

#include "checkpoint/snapshot.h"

namespace nestgrad {

/// A chart or a table that a problem contributes to report.html. Figures are stored in result.h5,
/// so that the report can be rebuilt from a run's files.
struct ReportFigure {
  /// kContent is a table with room for long texts, or for pictures that are several images wide.
  /// kSuspects is one whose last column is a sentence. kReview is the form of report/review_form.h.
  enum class Kind { kCurves, kBars, kTable, kContent, kSuspects, kReview };

  Kind kind = Kind::kTable;
  std::string title;
  std::string caption = {};
  /// The titles of the two axes, or the column headings of a table.
  std::vector<std::string> headings = {};
  /// The names of the curves or the bars, or the cells of a table in row-major order.
  std::vector<std::string> texts = {};
  /// For bars, the length of each bar. For curves, three numbers for each point: the index of its
  /// curve, x and y.
  std::vector<double> values = {};
  /// Either empty, or one base64-encoded PNG image for each row of a table.
  std::vector<std::string> pictures = {};
  /// For a review form, the labels that a reviewer may give.
  std::vector<std::string> choices = {};
  /// For curves, whether the vertical axis is logarithmic.
  bool is_logarithmic = false;
};

void save_figures(const std::vector<ReportFigure>& figures, Snapshot& result);
std::vector<ReportFigure> load_figures(const Snapshot& result);

}  // namespace nestgrad
