#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/data.h"
#include "problems/discrepancy/empty_ranges.h"

namespace nestgrad {

/// Splits the target's rows at random into two halves, each in ascending order.
std::array<std::vector<Index>, 2> halves_of_target(const Data& data);

/// First weights for the source's rows, which follow only those differences from the target that
/// its rows show beyond doubt. A row in an EmptyRange gets no weight. The others are weighted by
/// their Likeness, if a fit to each half of the target explains the other half better than equal
/// weights do. Nothing here depends on a seed.
struct SourceScreen {
  /// Each sample needs this many rows.
  static constexpr Index kFewestRows = 20;

  /// Only the rows `candidates` get weight. The work is done once, on rank 0, and the other ranks
  /// find it in `data.statistics`.
  SourceScreen(const Data& data, const std::vector<Index>& candidates);

  /// The weights of all source rows, fitted to the whole target, and to each of its halves.
  std::span<const double> weights;
  std::array<std::span<const double>, 2> weights_of_halves;
  /// The whole target's ranges, and how many source rows each has taken out.
  EmptyRanges empty;
  std::vector<Index> rows_in_range;
  bool uses_likeness = false;
};

}  // namespace nestgrad
