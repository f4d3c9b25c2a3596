#pragma once

#include "problems/portfolio/allocation.h"
#include "problems/portfolio/mandate.h"
#include "problems/portfolio/periods.h"

namespace nestgrad {

/// The assets of a run: their returns, which of them may be held, and within what bounds. It
/// settles the "auto" keys that define the problem, apart from the limit.
struct Universe {
  /// Throws an InputError if no portfolio can be chosen.
  Universe(const PortfolioConfig& config, const Data& data, const Notify& notify);

  Index size() const { return std::ssize(names); }
  /// The terms of the run's answer, on the assets of `sample`.
  Allocation::Terms terms(const PortfolioConfig& config) const;

  const std::vector<std::string> names;
  const SeriesKind series;
  const Gaps gaps;
  const Periods train, validation, test;
  const Sample sample;
  Mandate mandate;
  const double max_weight;
  const double shrinkage;
};

}  // namespace nestgrad
