#pragma once

#include "problems/description.h"
#include "problems/portfolio/returns.h"
#include "problems/portfolio/risk.h"

namespace nestgrad {

/// What becomes of a period in which some asset has no return.
enum class Gaps { kDrop, kFill };

/// The solver's settings, with step sizes that are "auto".
Settings portfolio_solver_defaults();

/// The keys of `portfolio`. The declared defaults give the plain problem, which is what a
/// checkpoint without those keys holds.
struct PortfolioConfig final : ProblemConfig {
  /// The hidden key that records what the files of bounds and holdings held.
  static constexpr const char* kFilesKey = "problem.files_fingerprint";

  void declare(Options& option) override;
  DataNeeds needs() const override;

  Risk risk;
  double limit = 0;
  double min_weight = 0;
  double max_weight = 1;
  double max_group_weight = 1;
  std::string bounds_file;
  std::string holdings_file;
  std::string files_fingerprint;
  double turnover_cost = 0;
  double shrinkage = 0;
  AssetValues values = AssetValues::kReturns;

  Gaps gaps = Gaps::kDrop;
  Index min_history = 24;
  Index folds = 0;
  Index fold_steps = 4000;
  Index safest_steps = 20000;
  Index refine_steps = 0;
  SolverFactory<double, CompositionalProblem> make_solver;

  /// Whether problem.values and problem.gaps are "auto".
  bool detects_values = false;
  bool chooses_gaps = false;
  /// Whether the run is to choose a cap, and shrinkage. It does only if the key is "auto" and the
  /// user has said nothing about risk or bounds.
  bool wants_usual_cap = false;
  bool wants_usual_shrinkage = false;
  /// Whether the user has said something about risk, and nothing about weights.
  bool is_plain = false;
};

}  // namespace nestgrad
