#pragma once

#include "job/preparation.h"
#include "search/compare.h"

// The settings of each solver in a comparison. None of this is collective.

namespace nestgrad {

/// What the user gave, for each solver in turn. A shared key goes to those that have it. With no
/// `solvers`, it takes all that the problem does not refuse, and tells of the others.
std::vector<Settings> given_for_each(const Request& request, std::vector<std::string> solvers,
                                     const Notify& notify);

/// The same work for every run: what the first solver's steps cost.
class Budget {
 public:
  /// `prepared` must outlive it. `unit` is CompareOptions::equal.
  Budget(const Preparation& prepared, const ProblemDescription* own, std::string unit)
      : prepared_(prepared), own_(own), unit_(std::move(unit)) {}

  /// What was given for each solver, with a value for every key, and with as many steps as fit.
  /// If there is a `left_out`, it hears of a solver that refuses the problem, which is then no
  /// error.
  std::vector<Settings> settle(const std::vector<Settings>& given, const Notify& left_out) const;
  /// `changed` with as many steps as cost what those of `settled` do. A step's cost can depend on
  /// a value that is tuned: a weight of 1 spares the old point.
  Settings refit(const Settings& settled, Settings changed) const;

 private:
  double cost_of_a_step(const Settings& settings) const;

  const Preparation& prepared_;
  const ProblemDescription* own_;
  std::string unit_;
};

}  // namespace nestgrad
