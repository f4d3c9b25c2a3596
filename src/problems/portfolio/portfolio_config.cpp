#include "problems/portfolio/portfolio_config.h"

#include <algorithm>

namespace nestgrad {

Settings portfolio_solver_defaults() {
  Settings defaults{{"solver.batch", 512}, {"solver.beta", 0.05}, {"solver.output", "average"}};
  for (const std::string key : {"solver.eta_x", "solver.eta_y"}) {
    defaults.overlay({{key, "auto"}, {key + ".kind", "power"}, {key + ".offset", 1000.0}});
  }
  return defaults;
}

void PortfolioConfig::declare(Options& option) {
  constexpr Range kZeroToOne{0, 1};
  option("problem.risk", risk.kind, {"cvar", "deviation", "moment"}, "The measure of risk");
  option("problem.limit", limit, kAnyNumber,
         "The most risk to take, in the returns' units; auto is that of equal weights");
  option("problem.level", risk.level, {0, 1, true, true},
         "CVaR is the mean loss over the worst 1 - level of the rows");
  option("problem.order", risk.order, {2, 16},
         "The order p of the risk 'moment', which is the p-th root of the p-th absolute central "
         "moment");
  option("problem.max_weight", max_weight, kWeight,
         "The largest weight of one asset; auto is 1 if you set a risk, a limit or bounds");
  option("problem.min_weight", min_weight, kShare, "The smallest weight of one asset");
  option("problem.bounds", bounds_file,
         "A table of assets and groups, with the columns name, min_weight, max_weight and group");
  option("problem.max_group_weight", max_group_weight, kWeight,
         "The largest weight of one group of problem.bounds");
  option("problem.shrinkage", shrinkage, kZeroToOne,
         "How far each mean return moves to what the asset's beta implies; auto is 0 if you set a "
         "risk, a limit or bounds");
  option("problem.holdings", holdings_file,
         "A table of the present weights, with the columns name and weight");
  option("problem.turnover_cost", turnover_cost, kNonNegative,
         "The cost of buying or selling a weight of 1, in the returns' units");
  option(kFilesKey, files_fingerprint, "");
  option("problem.values", values, {"returns", "prices", "gross_returns"},
         "What the cells are; prices are turned into returns");

  option("problem.gaps", gaps, {"drop", "fill"},
         "Whether a period that lacks a return is dropped, or filled in from the other assets");
  option("problem.min_history", min_history, {2, 1e15},
         "The returns that an asset needs before it may be held");
  option("problem.folds", folds, {0, 1000}, "The fits of the walk forward; 0 for none");
  option("problem.fold_steps", fold_steps, {1, 1e9}, "The steps of each of those fits");
  option("problem.lowest_risk_steps", safest_steps, kPositive,
         "Steps that first seek the lowest risk, which shows whether the limit can be met");
  option("problem.refine_steps", refine_steps, kNonNegative,
         "The most steps on all periods with which the solver's answer is refined");
  make_solver = read_compositional_solver<double>(option, Composition::kPrimal);

  if (min_weight > max_weight) option.refuse("problem.min_weight", "is above problem.max_weight");
  if (max_group_weight < 1 && bounds_file.empty())
    option.refuse("problem.max_group_weight", "needs problem.bounds, which names the groups");
  if (turnover_cost > 0 && holdings_file.empty())
    option.refuse("problem.turnover_cost", "needs problem.holdings");

  const auto has_any = [&](std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) { return option.has(key); });
  };
  const bool states_risk =
      has_any({"problem.risk", "problem.limit", "problem.level", "problem.order"});
  const bool states_bounds =
      option.has("problem.max_weight") || min_weight > 0 || !bounds_file.empty();
  detects_values = option.is_automatic("problem.values");
  chooses_gaps = option.is_automatic("problem.gaps");
  wants_usual_cap = !states_risk && !states_bounds;
  wants_usual_shrinkage = wants_usual_cap && option.is_automatic("problem.shrinkage");
  is_plain = states_risk && !states_bounds && holdings_file.empty() &&
             !has_any({"problem.shrinkage", "problem.min_history"});
}

DataNeeds PortfolioConfig::needs() const {
  return {.classes = false,
          .time_series = true,
          .asset_values = detects_values ? std::nullopt : std::optional(values),
          .drops_gaps = !chooses_gaps && gaps == Gaps::kDrop};
}

}  // namespace nestgrad
