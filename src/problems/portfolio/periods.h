#pragma once

#include "problems/portfolio/portfolio_config.h"

namespace nestgrad {

struct PeriodDate {
  /// The date as the file gives it, or the period's number.
  std::string text;
  /// The year with its fraction, or NaN if that is not known.
  double year;
};

/// The periods of one file that a run uses, the oldest first. A missing return is NaN.
class Periods {
 public:
  /// Rank 0 converts the set, and the other ranks get its returns from `data.statistics`, under
  /// `name`. The set must outlive this object.
  Periods(const std::string& name, const Dataset& set, const Data& data, Gaps gaps,
          const Notify& notify);

  bool empty() const { return values_.empty(); }
  Index size() const { return std::ssize(values_) / assets_; }
  Returns returns() const { return ReturnTable::Map(values_.data(), size(), assets_); }
  /// Only rank 0 knows them.
  std::vector<PeriodDate> dates() const;

 private:
  const Dataset& set_;
  Index assets_;
  std::span<const double> values_;
};

}  // namespace nestgrad
