#pragma once

#include <string>

#include "loop/history.h"
#include "loop/outcome.h"

namespace nestgrad {

/// A metric with the digits that a person needs.
std::string format_metric(double value);

/// The content of summary.json.
std::string summary_json(const Outcome& outcome);

/// For a person: the time taken, then the answer's metrics beside the baselines'.
std::string summary_text(const Outcome& outcome);
/// Where the ranks' time went, with any warnings.
std::string time_text(const Outcome& outcome);

/// The lines of metrics.csv from a row on, with the header if that is row 0.
std::string metrics_csv(const History& history, Index first_row);

}  // namespace nestgrad
