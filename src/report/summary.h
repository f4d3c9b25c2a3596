#pragma once

#include <string>

#include "loop/history.h"
#include "loop/outcome.h"

// Formats the outcome of a run for the console and for its output files.

namespace nestgrad {

/// Formats a metric's value for display, with as many digits as suit its magnitude.
std::string format_metric(double value);

/// Returns the content of summary.json.
std::string summary_json(const Outcome& outcome);

/// Returns the summary that is printed when a run finishes: the time taken, a table of its metrics
/// beside those of the baselines, the verdict and any notes.
std::string summary_text(const Outcome& outcome);
/// Returns the table of time by rank, followed by any warnings about load balance.
std::string time_text(const Outcome& outcome);

/// Returns the lines of metrics.csv from `first_row` on. The header is included if that is row 0.
std::string metrics_csv(const History& history, Index first_row);

}  // namespace nestgrad
