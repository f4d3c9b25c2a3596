#include "problems/portfolio/sample.h"

#include <cmath>

#include "problems/portfolio/backfill.h"

namespace nestgrad {

std::vector<Index> assets_to_hold(const Returns& history, Index min_history) {
  const Index periods = history.rows();
  const Index needed = periods >= min_history ? min_history : std::max<Index>(periods / 2, 2);
  std::vector<Index> assets;
  for (Index i = 0; i < history.cols(); ++i) {
    if (std::isnan(history(periods - 1, i))) continue;
    Index count = 0;
    for (Index row = periods - 1; row >= 0 && count < needed; --row)
      count += std::isnan(history(row, i)) ? 0 : 1;
    if (count == needed) assets.push_back(i);
  }
  return assets;
}

Sample::Sample(const Returns& history, std::vector<Index> assets, StatisticsCache cache)
    : assets_(std::move(assets)),
      periods_(history.rows()),
      cache_(std::move(cache)),
      values_(history.data()) {
  const std::span<const double> filled = cache_.once("filled", [&] {
    if (width() == history.cols() && !history.hasNaN()) return Pages<double>();
    Pages<double> pages(periods_ * width());
    backfill(history, assets_, ReturnTable::Map(pages.data(), periods_, width()));
    return pages;
  });
  if (!filled.empty()) values_ = filled.data();
  const auto for_each_asset = [&](const char* name, const auto& work) -> Eigen::ArrayXd {
    const std::span<const double> values = cache_.once(name, [&] {
      const Eigen::ArrayXd computed = work();
      return Pages<double>(computed.begin(), computed.end());
    });
    return Eigen::ArrayXd::Map(values.data(), width());
  };
  variances_ = for_each_asset("variances", [&] { return variances_of(returns()); });
  if (!(unit() > 0)) return;
  const std::span<const float> floats = cache_.floats_once("scaled", [&] {
    Pages<float> pages(periods_ * width());
    CompactReturnTable::Map(pages.data(), periods_, width()) = (returns() / unit()).cast<float>();
    return pages;
  });
  scaled_ = floats.data();
  scaled_means_ = for_each_asset("scaled_means", [&] { return means_of(scaled()); });
}

Vector<double> Sample::on_all(const Vector<double>& weights, Index count) const {
  Vector<double> all = Vector<double>::Zero(count);
  all(assets_) = weights;
  return all;
}

}  // namespace nestgrad
