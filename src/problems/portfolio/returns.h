#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "data/data.h"

namespace nestgrad {

/// The returns of assets, with a row for each period and a column for each asset.
using ReturnTable = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// A read-only view of a ReturnTable.
using Returns = Eigen::Ref<const ReturnTable>;

/// Returns the names of the columns, or their numbers if they have no names.
std::vector<std::string> asset_names(const Data& data);

/// Returns the rows that have no missing return, in row-major order. Throws an InputError if fewer
/// than two rows remain, or if a column seems to hold prices or dates.
Pages<double> complete_rows(const Dataset& data, const std::vector<std::string>& assets,
                            const Notify& notify);

}  // namespace nestgrad
