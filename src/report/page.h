#pragma once

#include <span>
#include <string>

#include "report/run_record.h"

namespace nestgrad {

/// Returns the content of report.html for one run, or for several runs side by side with their
/// curves overlaid.
std::string report_page(std::span<const RunRecord> runs);

}  // namespace nestgrad
