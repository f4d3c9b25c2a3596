#pragma once

#include <vector>

#include "problems/portfolio/returns.h"

namespace nestgrad {

/// Returns the assets that may be held after the last period of `history`. They have a return in
/// that period, and `min_history` returns in all. In a shorter history, half of it is enough.
std::vector<Index> assets_to_hold(const Returns& history, Index min_history);

/// The complete table of returns to which one portfolio is fitted, with its statistics.
class Sample {
 public:
  /// Takes the columns `assets` of `history`, which must outlive the sample, and fills their gaps.
  /// Whatever takes a pass over the periods is kept in `cache`.
  Sample(const Returns& history, std::vector<Index> assets, StatisticsCache cache);

  /// The columns of the history that this table has, in ascending order.
  const std::vector<Index>& assets() const { return assets_; }
  Index width() const { return std::ssize(assets_); }
  Returns returns() const { return ReturnTable::Map(values_, periods_, width()); }
  /// Whether hundreds of passes over the table take less than a second.
  bool is_small() const { return periods_ * width() <= 2'000'000; }
  /// The root mean square of the assets' standard deviations. If it is 0, nothing can be fitted.
  double unit() const { return std::sqrt(variances_.mean()); }
  const Eigen::ArrayXd& variances() const { return variances_; }
  /// The returns divided by the unit, so that step sizes do not depend on the data's units.
  CompactReturns scaled() const { return CompactReturnTable::Map(scaled_, periods_, width()); }
  const Eigen::ArrayXd& scaled_means() const { return scaled_means_; }

  /// Returns weights on all `count` assets of the history, given those on this table's.
  Vector<double> on_all(const Vector<double>& weights, Index count) const;

 private:
  std::vector<Index> assets_;
  Index periods_;
  StatisticsCache cache_;
  const double* values_;
  const float* scaled_ = nullptr;
  Eigen::ArrayXd variances_, scaled_means_;
};

}  // namespace nestgrad
