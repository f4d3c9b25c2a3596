#include "problems/mixture/mixture_config.h"

#include "nestgrad/core/error.h"

namespace nestgrad {

void MixtureConfig::declare(Options& option) {
  model.declare(option);
  std::string kind = model.is_module() ? "gradients" : "mixed";
  option("problem.objective", kind, {"mixed", "per-source", "gradients"},
         "Match the target by the mixture as a whole, by each source on its own, or by the "
         "mixture's gradient, which is the default for a PyTorch model");
  matches_gradients = kind == "gradients";
  objective.objective = kind == "per-source" ? MixtureOptions::Objective::kPerSource
                                             : MixtureOptions::Objective::kMixed;
  option.steps("problem.final_steps", final_steps, kPositive,
               "Steps that then train the final model on the weighted sources");
  matches_gradients ? declare_matching(option) : declare_adversary(option);
  sgd.declare(option);
  option("sgd.weight_decay", weight_decay, kNonNegative,
         "The weight of |w|^2 / 2 in plain training");
}

void MixtureConfig::declare_adversary(Options& option) {
  option("problem.spread", objective.spread, kNonNegative,
         "The penalty C that pulls the sources' weights toward their shares of the rows");
  option("problem.radius", objective.radius, kPositive,
         "The bound on the length of the model that compares sources with the target");
  option("problem.smoothing", objective.smoothing, {1e-30, 1e30}, "c in |t|_c = sqrt(t^2 + c)");
  // A deep adversary memorizes a small target, and weight then leaks to unlike sources.
  linear_adversary = model.is_deep();
  option("problem.linear_adversary", linear_adversary,
         "Compare sources with the target through a linear model, whatever the final model is");
  make_solver = read_compositional_solver<float>(option, Composition::kDual);
}

void MixtureConfig::declare_matching(Options& option) {
  std::string solver = "gradient-matching";
  option("solver.kind", solver, {solver}, "The solver",
         "the others need problem.objective = \"mixed\"");
  option("solver.batch", rows_of_each, kBatchSize,
         "Rows of each source, and of the target, in a step");
  option("problem.equal_share", equal_share, {0, 1},
         "The share of all weight that is divided equally, so that no source is dropped");
  option("problem.context", context, {2, 1e6}, "For a language model, the tokens in a row of text");
  option("problem.most_tokens", most_tokens, {1000, 1e10},
         "For a language model, a source with more tokens than about this many is sampled");
}

DataNeeds MixtureConfig::needs() const {
  return model.needs({.training_groups = true,
                      .context = matches_gradients ? context : 0,
                      .most_tokens = most_tokens});
}

Examples target_examples(const Data& data) {
  if (data.validation.empty()) {
    throw InputError(
        "mixture needs some labelled rows of the target, or some of its text; give --validation "
        "FILE");
  }
  return {&data.validation, data.validation.labels.codes};
}

}  // namespace nestgrad
