#pragma once

#include "problems/portfolio/portfolio_config.h"

namespace nestgrad {

/// The periods of one file that a run uses, the oldest first. A missing return is NaN.
class Periods {
 public:
  /// Rank 0 reads the set, and the other ranks get its returns from `data.statistics`, under
  /// `name`. Throws an InputError if fewer than two periods are left.
  Periods(const std::string& name, const Dataset& set, const Data& data, AssetValues values,
          Gaps gaps, const Notify& notify);

  bool empty() const { return values_.empty(); }
  Index size() const { return std::ssize(values_) / assets_; }
  Returns returns() const { return ReturnTable::Map(values_.data(), size(), assets_); }
  /// The periods' dates, or else their numbers. Only the first experiment of rank 0 has them.
  std::span<const std::string> labels() const { return labels_; }

 private:
  Index assets_;
  std::span<const double> values_;
  std::vector<std::string> labels_;
};

}  // namespace nestgrad
