#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "config/toml.h"
#include "job/configuration.h"
#include "nn/module_kinds.h"
#include "nn/registry.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

/// Returns the lines of one key for `init`. The key is commented out unless it is required.
std::string entry_for(const Options::Declaration& option, const Settings& defaults) {
  const std::string name = option.key.substr(option.key.find('.') + 1);
  const bool required = option.key == "problem.kind" || option.key == "data.train";
  const std::string value = option.automatic ? "\"auto\"" : to_toml(defaults, option.key);
  const std::string rule = option.rule == "text" ? "" : fmt::format(" [{}]", option.rule);
  return fmt::format("# {}{}\n{}{} = {}\n", option.help, rule, required ? "" : "# ", name, value);
}

}  // namespace

std::string initial_configuration(const Request& request) {
  const ProblemDescription* user_problem = request.hooks.problem;
  const ProblemDescription& problem =
      user_problem != nullptr ? *user_problem : find_problem(request.subject);
  const Configuration configuration({{"problem.kind", problem.name}, {"data.train", "train.csv"}},
                                    user_problem);
  std::string text = fmt::format(
      "# {}: {}.\n"
      "# Run it with `{} run FILE.toml`. Paths are relative to this file.\n"
      "# Each commented key shows its default; \"auto\" is chosen from the data.\n",
      problem.name, problem.summary, request.hooks.command);
  for (const char* section :
       {"problem", "data", "model", "augment", "solver", "sgd", "run", "checkpoint", "cluster"}) {
    std::vector<std::string> entries;
    for (const Options::Declaration& option : configuration.options.declarations()) {
      if (!is_within(option.key, section) || option.help.empty()) continue;
      entries.push_back(entry_for(option, configuration.resolved()));
    }
    if (!entries.empty()) text += fmt::format("\n[{}]\n{}", section, join(entries, "\n"));
  }
  return text;
}

std::string list_all() {
  const auto row = [](const std::string& name, const std::string& summary) {
    return fmt::format("  {:<18}{}\n", name, summary);
  };
  std::vector<std::string> models;
  std::string model_rows;
  for (const ModelKind& model : all_models()) {
    models.push_back(model.name);
    model_rows += row(model.name, model.summary);
  }
  for (const ModelKind& family : module_families()) model_rows += row(family.name, family.summary);
  std::string text = "Problems (the first solver is the default)\n";
  for (const ProblemDescription& problem : all_problems()) {
    text += row(problem.name, problem.summary);
    text += row("", "solvers: " + join(solvers_for(problem.nesting)));
    const Configuration configuration(Settings{{"problem.kind", problem.name}});
    if (configuration.options.is_declared("model.kind")) text += row("", "models: " + join(models));
  }
  text += "\nSolvers\n";
  for (const SolverInfo& solver : all_solvers()) text += row(solver.name, solver.summary);
  return text + "\nModels\n" + model_rows;
}

}  // namespace nestgrad
