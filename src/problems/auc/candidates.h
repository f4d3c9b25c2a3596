// Chooses which of a run's models is its answer, by their scores on held-out rows.
#pragma once

#include <string>
#include <vector>

#include "problems/auc/ranking_metric.h"

namespace nestgrad {

/// The lead of one ranking over another of the same rows, and the standard error of that lead.
struct Lead {
  double size;
  double error;
};

/// The error is that of a jackknife over groups of rows. It is NaN if a side has a single row.
Lead lead_of(std::span<const double> scores, std::span<const double> rival,
             std::span<const std::int32_t> positive, const RankingMetric& metric);

/// Returns the position of the candidate to answer with, given each one's held-out scores. The
/// first is the solver's, and the second the plain model's.
///
/// The solver's model stays unless the best leads it by more than two standard errors. Where each
/// side has at least 100 rows, one is enough, and so is any lead of the plain model.
Index choose_candidate(const std::vector<std::vector<double>>& scores,
                       std::span<const std::int32_t> positive, const RankingMetric& metric);

}  // namespace nestgrad
