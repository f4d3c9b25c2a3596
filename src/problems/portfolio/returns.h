#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "data/data.h"
#include "data/series/asset_values.h"

// The reader has turned each set of the Data into returns; see data/series/to_returns.h. A row is a
// period, and the oldest is first. A feature is an asset, which is NaN where it has no return.
// `Data::series` says what the files held, and whether the returns are in percent.

namespace nestgrad {

/// The returns of assets, with a row for each period and a column for each asset.
using ReturnTable = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// A read-only view of a ReturnTable.
using Returns = Eigen::Ref<const ReturnTable>;

/// The same in single precision, which halves the memory that a step reads.
using CompactReturnTable = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using CompactReturns = Eigen::Ref<const CompactReturnTable>;

/// Returns each asset's mean return, from one pass over the periods.
template <class Table>
Eigen::ArrayXd means_of(const Table& returns) {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(returns.cols());
  for (Index row = 0; row < returns.rows(); ++row)
    sums += returns.row(row).transpose().array().template cast<double>();
  return sums / static_cast<double>(returns.rows());
}

/// Returns the variance of each asset's returns.
template <class Table>
Eigen::ArrayXd variances_of(const Table& returns) {
  const Eigen::ArrayXd means = means_of(returns);
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(returns.cols());
  for (Index row = 0; row < returns.rows(); ++row)
    sums += (returns.row(row).transpose().array().template cast<double>() - means).square();
  return sums / static_cast<double>(returns.rows());
}

/// Returns a set's returns in row-major order, with NaN where an asset has none: before it starts,
/// after it ends, and in gaps. Every period has a return of some asset.
Pages<double> returns_of(const Dataset& set);

/// Returns a period's date as its file gives it, or "period 7" if there is none. Only rank 0 knows
/// the dates, and the times in `set.origin`.
std::string date_of(const Dataset& set, Index period);

/// Returns only the periods of `returns_of` that lack no return, with a notice if others are left
/// out. Throws an InputError if fewer than two remain.
Pages<double> complete_rows(const Dataset& set, const std::vector<std::string>& assets,
                            const Notify& notify);

}  // namespace nestgrad
