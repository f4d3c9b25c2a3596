#include "problems/experiment.h"

#include <fmt/core.h>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

std::vector<ProblemInfo> all_problems() {
  return {
      {"hyperclean", "which labels are wrong, given a few trusted rows", Nesting::kBilevel,
       make_hyperclean},
      {"hyperrep", "features on which a linear classifier does well", Nesting::kBilevel,
       make_hyperrep},
      {"auc", "how to rank a rare class above the rest", Nesting::kPrimal, make_auc},
      {"maml", "a model that adapts well even to the worst task", Nesting::kPrimal, make_maml},
      {"mixture", "which sources to train on for a target", Nesting::kDual, make_mixture},
      {"portfolio", "the best mean return under a limit on risk", Nesting::kPrimal, make_portfolio},
      {"discrepancy", "weights on rows that match an unlabelled target", Nesting::kBoth,
       make_discrepancy},
  };
}

ProblemInfo find_problem(const std::string& name) {
  std::vector<std::string> names;
  for (const ProblemInfo& problem : all_problems()) {
    if (problem.name == name) return problem;
    names.push_back(problem.name);
  }
  throw InputError(
      fmt::format("{} is not a problem; the problems are {}", quote(name), join(names)));
}

}  // namespace nestgrad
