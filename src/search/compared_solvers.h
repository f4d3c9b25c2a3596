#pragma once

#include "job/preparation.h"
#include "search/compare.h"

// Works out the settings of each solver in a comparison. No function here is collective.

namespace nestgrad {

/// Returns the user's settings for each of the `solvers`. A shared key is passed only to the
/// solvers that have it. If `solvers` is empty, all solvers that fit the problem are taken, and
/// each one that refuses the settings is left out with a notice. A refusal by the first solver is
/// always an error.
std::vector<Settings> settings_for_each_solver(const Request& request,
                                               std::vector<std::string> solvers,
                                               const Notify& notify);

/// Gives every run of a comparison the same amount of work, namely the cost of the first solver's
/// steps.
class Budget {
 public:
  /// `prepared` must outlive this object. `unit` is the value of CompareOptions::equal.
  Budget(const Preparation& prepared, const ProblemDescription* user_problem, std::string unit)
      : prepared_(prepared), user_problem_(user_problem), unit_(std::move(unit)) {}

  /// Returns each solver's `given` settings with a value for every key, and with as many steps as
  /// the budget allows. A solver other than the first that refuses the problem is dropped and
  /// reported to `left_out`. If `left_out` is empty, the refusal is thrown instead.
  std::vector<Settings> equalize(const std::vector<Settings>& given, const Notify& left_out) const;
  /// Returns `changed` with its number of steps scaled so that it costs as much as `original`. The
  /// interval between metrics and the solver's schedules are scaled alike. This is needed because a
  /// tuned value can change the cost of a step: with a momentum weight of 1, for example, no
  /// gradient is taken at the previous point.
  Settings rescale_steps(const Settings& original, Settings changed) const;

 private:
  double cost_per_step(const Settings& settings) const;

  const Preparation& prepared_;
  const ProblemDescription* user_problem_;
  std::string unit_;
};

}  // namespace nestgrad
