#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "data/data.h"

namespace nestgrad {

/// A row for each period and a column for each asset.
using ReturnTable = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// A view of one.
using Returns = Eigen::Ref<const ReturnTable>;

/// The columns' names, or else their numbers.
std::vector<std::string> asset_names(const Data& data);

/// The rows that lack no return, one after another. Throws an InputError if there are too few, or
/// if a column cannot be returns.
Pages<double> complete_rows(const Dataset& data, const std::vector<std::string>& assets,
                            const Notify& notify);

}  // namespace nestgrad
