#include "problems/catalog.h"

#include <fmt/core.h>

#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

const std::vector<ProblemDescription>& all_problems() {
  static const std::vector<ProblemDescription> problems{
      describe_hyperclean(), describe_hyperrep(),  describe_auc(),        describe_maml(),
      describe_mixture(),    describe_portfolio(), describe_discrepancy()};
  return problems;
}

const ProblemDescription& find_problem(const std::string& name) {
  std::vector<std::string> names;
  for (const ProblemDescription& problem : all_problems()) {
    if (problem.name == name) return problem;
    names.push_back(problem.name);
  }
  throw InputError(
      fmt::format("{} is not a problem; the problems are {}", quote(name), join(names)));
}

}  // namespace nestgrad
