#include "problems/portfolio/backfill.h"

#include <cmath>

#include "base/interruption.h"
#include "nestgrad/core/random.h"

namespace nestgrad {
namespace {

/// An asset's own estimates count as much as a typical asset's once it has this many returns. It is
/// the five years of months from which betas are customarily estimated.
constexpr double kPriorPeriods = 60;

/// What the assets that have a return do in each period.
struct Market {
  explicit Market(const Returns& history)
      : counts(history.rows()), means(history.rows()), spreads(history.rows()) {
    for (Index row = 0; row < history.rows(); ++row) {
      const auto returns = history.row(row).array();
      counts[row] = static_cast<double>((!returns.isNaN()).count());
      means[row] = returns.isNaN().select(0, returns).sum() / counts[row];
      spreads[row] = returns.isNaN().select(0, (returns - means[row]).square()).sum();
    }
    // A period with few assets says little about their spread, so two typical ones are added.
    const double degrees = (counts - 1).sum();
    const double typical =
        degrees > 0 ? spreads.sum() / degrees : (means - means.mean()).square().mean();
    spreads = (spreads + 2 * typical) / (counts + 1);
  }

  Eigen::ArrayXd counts, means;
  /// The variance of the assets' returns about the mean.
  Eigen::ArrayXd spreads;
};

struct Exposure {
  double beta = 1;
  /// The variance of the asset's own part of a return, as a multiple of the period's spread.
  double noise = 1;
};

/// Regresses an asset's returns on the mean of the other assets'.
Exposure exposure_of(const Eigen::ArrayXd& returns, const Market& market) {
  std::vector<Index> rows;
  for (Index row = 0; row < returns.size(); ++row) {
    if (!std::isnan(returns[row]) && market.counts[row] > 1) rows.push_back(row);
  }
  if (rows.size() < 3) return {};
  Eigen::ArrayXd own = returns(rows);
  Eigen::ArrayXd others =
      (market.means(rows) * market.counts(rows) - own) / (market.counts(rows) - 1);
  own -= own.mean();
  others -= others.mean();
  const double variation = others.square().sum(), spread = market.spreads(rows).sum();
  if (!(variation > 0 && spread > 0)) return {};
  const double beta = (own * others).sum() / variation;
  const double noise = (own - beta * others).square().sum() / spread;
  const double trust = own.size() / (own.size() + kPriorPeriods);
  return {trust * beta + 1 - trust, std::max(noise, trust * noise + 1 - trust)};
}

}  // namespace

void backfill(const Returns& history, const std::vector<Index>& assets,
              Eigen::Ref<ReturnTable> filled) {
  const Market market(history);
  filled = history(Eigen::all, assets);
  for (Index column = 0; column < filled.cols(); ++column) {
    interruption_point();
    const Eigen::ArrayXd returns = filled.col(column);
    std::vector<Index> gaps;
    for (Index row = 0; row < returns.size(); ++row) {
      if (std::isnan(returns[row])) gaps.push_back(row);
    }
    if (gaps.empty()) continue;
    const Exposure exposure = exposure_of(returns, market);
    Random random(RandomKey{}.child("backfill"), assets[column]);
    Eigen::ArrayXd noise = (exposure.noise * market.spreads(gaps)).sqrt();
    for (double& value : noise) value *= random.normal();
    // The noise is centred, so that it adds risk and no luck.
    filled.col(column)(gaps) = exposure.beta * market.means(gaps) + noise - noise.mean();
  }
}

}  // namespace nestgrad
