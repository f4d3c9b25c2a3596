#pragma once

#include <string>
#include <vector>

#include "checkpoint/snapshot.h"

namespace nestgrad {

/// A part of an answer that is meant to be looked at. result.h5 keeps it for the report.
struct ReportFigure {
  enum class Kind { kCurves, kBars, kTable };

  Kind kind = Kind::kTable;
  std::string title;
  std::string caption = {};
  /// The two axes, or a table's header.
  std::vector<std::string> headings = {};
  /// Of the curves or the bars; or a table's cells, row after row.
  std::vector<std::string> texts = {};
  /// A bar's length; or for each point, its curve's number, x and y.
  std::vector<double> values = {};
  /// Empty, or for each row of a table a PNG file in base 64.
  std::vector<std::string> pictures = {};
};

void save_figures(const std::vector<ReportFigure>& figures, Snapshot& result);
std::vector<ReportFigure> load_figures(const Snapshot& result);

}  // namespace nestgrad
