#pragma once

#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "loop/history.h"
#include "loop/outcome.h"

namespace nestgrad {

/// A run as reconstructed from its output files, from which the HTML report is made.
struct RunRecord {
  /// Takes the texts of summary.json, metrics.csv and config.toml, and the content of result.h5,
  /// which is empty unless the run has finished. Throws an InputError if summary.json is damaged.
  RunRecord(std::string name, const std::string& summary, const std::string& metrics,
            std::string configuration, const Snapshot& result);

  std::string name;
  std::string status;
  /// Holds only what the report shows. Its `status`, `position`, `counts` and speeds are not filled
  /// in.
  Outcome outcome;
  std::vector<std::string> warnings;
  History history;
  std::string configuration;
  std::vector<ReportFigure> figures;
};

}  // namespace nestgrad
