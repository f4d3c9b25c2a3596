#pragma once

#include "problems/portfolio/track_record.h"
#include "problems/portfolio/universe.h"
#include "problems/portfolio/walk_forward.h"

namespace nestgrad {

/// Adds to the findings how the portfolio and its baselines did in periods to which they were not
/// fitted: metrics, charts, files and sentences. `answers` are the run's weights, and `folds` the
/// fits of the walk forward, if there are any. The findings must have the two baselines already.
void add_out_of_sample(const PortfolioConfig& config, const Universe& universe,
                       const TrackRecord::Holdings& answers,
                       const std::vector<WalkForward::Fit>& folds, Findings& findings);

}  // namespace nestgrad
