#include "data/series/asset_values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/interruption.h"

namespace nestgrad {
namespace {

/// Returns the value that `rank` others are below.
double value_of_rank(std::vector<double> values, std::size_t rank) {
  std::ranges::nth_element(values, values.begin() + static_cast<Index>(rank));
  return values[rank];
}

double median_of(const std::vector<double>& values) {
  return value_of_rank(values, values.size() / 2);
}

/// Returns the first few thousand cells of an asset that are neither missing nor 0, which some
/// files write for a missing price.
std::vector<double> first_cells(const Dataset& set, Index asset) {
  constexpr std::size_t kMostCells = 5000;
  std::vector<double> cells;
  for (Index row = 0, width = set.width(); row < set.rows && cells.size() < kMostCells; ++row) {
    const double cell = set.numbers[row * width + asset];
    if (std::abs(cell) > 0) cells.push_back(cell);
  }
  return cells;
}

/// Returns the mean distance of a cell from the next, over that from any other. This is near 1 for
/// independent values, and near 2 / sqrt(n) for n steps of a random walk.
double roughness_of(std::vector<double> cells) {
  const std::size_t count = cells.size(), clipped = count < 12 ? 0 : 1 + count / 50;
  const double low = value_of_rank(cells, clipped),
               high = value_of_rank(cells, count - 1 - clipped);
  for (double& cell : cells) cell = std::clamp(cell, low, high);
  double steps = 0, distances = 0;
  for (std::size_t i = 1; i < count; ++i) steps += std::abs(cells[i] - cells[i - 1]);
  std::ranges::sort(cells);
  for (std::size_t i = 1; i < count; ++i)
    distances += (cells[i] - cells[i - 1]) * static_cast<double>(i * (count - i));
  return distances > 0 ? steps * static_cast<double>(count) / (2 * distances) : 0;
}

std::optional<AssetValues> values_of_positive(const std::vector<double>& cells) {
  const auto count = static_cast<double>(cells.size());
  const double roughness = roughness_of(cells), level = median_of(cells);
  std::vector<double> moves;
  for (std::size_t i = 1; i < cells.size(); ++i)
    moves.push_back(std::abs(std::log(cells[i] / cells[i - 1])));
  if (roughness < std::min(0.6, 1 - 2.2 / std::sqrt(count))) {
    // The returns of cash are positive, small and steady too.
    return level < 0.02 ? std::nullopt : std::optional(AssetValues::kPrices);
  }
  if (median_of(moves) > 0.35) return AssetValues::kReturns;
  if (level > 0.8 && level < 1.25 && count >= 24 && roughness > 0.7)
    return AssetValues::kGrossReturns;
  // A short series shows little, but returns are not all above 2 and alike.
  if (count < 60 && level > 2) return AssetValues::kPrices;
  return std::nullopt;
}

bool never_changes(const std::vector<double>& cells) {
  return std::ranges::adjacent_find(cells, std::not_equal_to()) == cells.end();
}

std::optional<AssetValues> values_of_cells(const std::vector<double>& cells) {
  if (never_changes(cells)) return std::nullopt;
  std::vector<double> positive, negative;
  for (const double cell : cells) (cell > 0 ? positive : negative).push_back(cell);
  if (negative.empty()) return values_of_positive(cells);
  // Among prices, a few negative cells are mistakes, and many equal ones mark missing values.
  if (positive.size() >= 8 && (never_changes(negative) || 50 * negative.size() < cells.size())) {
    if (const auto values = values_of_positive(positive)) return values;
  }
  // Cumulative returns and the logarithms of prices change sign, but wander as prices do.
  if (cells.size() >= 50 && roughness_of(cells) < 0.3) return std::nullopt;
  return AssetValues::kReturns;
}

}  // namespace

std::string name_of(AssetValues values) {
  constexpr std::array kNames{"returns", "prices", "gross_returns"};
  return kNames.at(static_cast<std::size_t>(values));
}

std::optional<AssetValues> values_of_asset(const Dataset& set, Index asset) {
  return values_of_cells(first_cells(set, asset));
}

std::optional<AssetValues> values_of_set(const Dataset& set) {
  constexpr Index kMostVoters = 100;
  Index voters = 0, returns = 0, prices = 0, gross = 0;
  for (Index asset = 0; asset < set.width(); asset += set.width() / kMostVoters + 1) {
    interruption_point();
    const std::vector<double> cells = first_cells(set, asset);
    if (never_changes(cells)) continue;
    const std::optional<AssetValues> own = values_of_cells(cells);
    ++voters;
    returns += own == AssetValues::kReturns ? 1 : 0;
    prices += own == AssetValues::kPrices ? 1 : 0;
    gross += own == AssetValues::kGrossReturns ? 1 : 0;
  }
  if (3 * std::max({returns, prices, gross}) < voters) return std::nullopt;
  if (returns >= std::max(prices, gross)) return AssetValues::kReturns;
  if (prices == gross) return std::nullopt;
  return prices > gross ? AssetValues::kPrices : AssetValues::kGrossReturns;
}

ReturnSizes::ReturnSizes(const Dataset& set) {
  constexpr Index kMostSampled = 1 << 18;
  const Index width = set.width();
  std::vector<double> sizes, losses;
  for (Index row = 0; row < set.rows; row += set.rows * width / kMostSampled + 1) {
    for (Index asset = 0; asset < width; ++asset) {
      const double value = set.numbers[row * width + asset];
      if (!(std::abs(value) > 0)) continue;
      sizes.push_back(std::abs(value));
      losses.push_back(-value);
    }
  }
  if (sizes.empty()) return;
  const std::size_t last = sizes.size() - 1;
  const std::size_t rank = last - std::max(last / 100, std::min<std::size_t>(last / 2, 3));
  usual = value_of_rank(sizes, last / 2);
  large = value_of_rank(sizes, rank);
  large_loss = value_of_rank(losses, rank);
}

}  // namespace nestgrad
