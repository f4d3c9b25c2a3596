#pragma once

#include "model/model_config.h"
#include "problems/description.h"
#include "problems/mixture/mixture_problem.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// The keys of `mixture`.
struct MixtureConfig final : ProblemConfig {
  /// How the weights are found. Both "mixed" and "per-source" use the adversary.
  enum class Method { kDiscriminator, kAdversary, kGradients };

  void declare(Options& option) override;
  DataNeeds needs() const override;
  const ModelConfig* model_config() const override { return &model; }

  ModelConfig model;
  /// The value of problem.objective.
  std::string objective;
  Method method = Method::kDiscriminator;
  Index final_steps = 3000;
  SgdOptions sgd;
  double weight_decay = 0;
  bool measures_worth = false;
  /// The value of solver.batch, or 0 while that is "auto".
  Index batch = 0;

  double pooled_share = 0.5;

  MixtureOptions adversary;
  bool linear_adversary = false;
  SolverFactory<float, CompositionalProblem> make_solver;

  double equal_share = 0.05;
  Index context = 128;
  Index most_tokens = 1'000'000;

 private:
  void declare_objective(Options& option);
  void declare_discriminator(Options& option);
  void declare_adversary(Options& option);
  void declare_gradients(Options& option);
};

}  // namespace nestgrad
