#pragma once

#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "loop/history.h"
#include "loop/outcome.h"

namespace nestgrad {

/// A run as its files tell it.
struct RunRecord {
  /// The texts of summary.json, metrics.csv and config.toml, and result.h5's content, which is
  /// empty unless the run has finished. Throws an InputError if one is not what a run writes.
  RunRecord(std::string name, const std::string& summary, const std::string& metrics,
            std::string configuration, const Snapshot& result);

  std::string name;
  std::string status;
  /// Without its status, position and tally.
  Outcome outcome;
  std::vector<std::string> warnings;
  History history;
  std::string configuration;
  std::vector<ReportFigure> figures;
};

}  // namespace nestgrad
