#include "problems/mixture/mixture_config.h"

#include <algorithm>

#include "base/text.h"

namespace nestgrad {
namespace {

constexpr const char* kDiscriminatorSolver = "discriminator";

/// Returns whether the user gave a key that only the adversary has.
bool configures_adversary(const Options& option) {
  if (option.has("solver.kind")) return !(option.given("solver.kind") == kDiscriminatorSolver);
  return std::ranges::any_of(option.given_keys(), [](const std::string& key) {
    return (is_within(key, "solver") && key != "solver.batch") ||
           is_one_of(key, {"problem.spread", "problem.radius", "problem.smoothing",
                           "problem.linear_adversary"});
  });
}

void declare_only_solver(Options& option, std::string solver) {
  option("solver.kind", solver, {solver}, "The solver",
         "the others need problem.objective = \"mixed\"");
}

}  // namespace

void MixtureConfig::declare(Options& option) {
  declare_objective(option);
  if (method == Method::kDiscriminator) {
    model.declare_with_folds(option, {"sgd.rate", "sgd.scaling"});
    // A network gains a little on sources whose rules conflict, which the mixture will not hold.
    model.least_gain_of_a_network = 0.05;
    declare_discriminator(option);
  } else {
    model.declare(option);
    method == Method::kAdversary ? declare_adversary(option) : declare_gradients(option);
  }
  batch = option.has("solver.batch") ? option.resolved().integer("solver.batch") : 0;
  option.steps("problem.final_steps", final_steps, kPositive,
               "Steps that then train the final model on the weighted sources; with folds, they "
               "end when they stop helping");
  option("problem.worth", measures_worth,
         "Train one more model for each source, to score the target with and without it");
  sgd.declare(option);
  option("sgd.weight_decay", weight_decay, kNonNegative,
         "The weight of |w|^2 / 2 in plain training");
}

void MixtureConfig::declare_objective(Options& option) {
  const bool is_module =
      option.has("model.kind") && module_family(option.given("model.kind").text) != nullptr;
  objective = is_module ? "gradients" : configures_adversary(option) ? "mixed" : "discriminator";
  option("problem.objective", objective, {"discriminator", "mixed", "per-source", "gradients"},
         "How the sources are compared with the target; auto is gradients for a PyTorch model, "
         "mixed if a key of its solver is given, and otherwise discriminator");
  method = objective == "discriminator" ? Method::kDiscriminator
           : objective == "gradients"   ? Method::kGradients
                                        : Method::kAdversary;
}

void MixtureConfig::declare_discriminator(Options& option) {
  declare_only_solver(option, kDiscriminatorSolver);
  option("solver.batch", batch = 384, kBatchSize, "Rows in a step of the discriminator");
  option("problem.pooled_share", pooled_share, {0, 1},
         "The share of all weight that goes by size to the sources whose labels suit the target, "
         "whether or not their rows resemble it");
}

void MixtureConfig::declare_adversary(Options& option) {
  adversary.objective = objective == "per-source" ? MixtureOptions::Objective::kPerSource
                                                  : MixtureOptions::Objective::kMixed;
  option("problem.spread", adversary.spread, kNonNegative,
         "The penalty C that pulls the sources' weights toward their shares of the rows");
  option("problem.radius", adversary.radius, kPositive,
         "The bound on the length of the model that compares sources with the target");
  option("problem.smoothing", adversary.smoothing, {1e-30, 1e30}, "c in |t|_c = sqrt(t^2 + c)");
  // A deep adversary memorizes a small target, and weight then leaks to unlike sources.
  linear_adversary = model.is_deep();
  option("problem.linear_adversary", linear_adversary,
         "Compare sources with the target through a linear model, whatever the final model is");
  make_solver = read_compositional_solver<float>(option, Composition::kDual);
}

void MixtureConfig::declare_gradients(Options& option) {
  declare_only_solver(option, "gradient-matching");
  option("solver.batch", batch = 8, kBatchSize,
         "Rows of each source, and of the target, in a step");
  option("problem.equal_share", equal_share, {0, 1},
         "The share of all weight that is divided equally, so that no source is dropped");
  option("problem.context", context, {2, 1e6}, "For a language model, the tokens in a row of text");
  option("problem.most_tokens", most_tokens, {1000, 1e10},
         "For a language model, a source with more tokens than about this many is sampled");
}

DataNeeds MixtureConfig::needs() const {
  return model.needs({.training_groups = true,
                      .context = method == Method::kGradients ? context : 0,
                      .most_tokens = most_tokens});
}

}  // namespace nestgrad
