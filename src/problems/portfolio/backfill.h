#pragma once

#include <vector>

#include "problems/portfolio/returns.h"

namespace nestgrad {

/// Copies the columns `assets` of `history` to `filled`, and replaces each missing return by
///
///   beta * market + noise,
///
/// where the market is the mean of the period's returns, of which there must be one. So an asset
/// falls with the market in a crash that it did not live through, and its own lead over the market
/// counts only for the periods in which it was seen. The shorter its history, the nearer its beta
/// and the size of its noise are to those of a typical asset. The result depends on no seed.
void backfill(const Returns& history, const std::vector<Index>& assets,
              Eigen::Ref<ReturnTable> filled);

}  // namespace nestgrad
