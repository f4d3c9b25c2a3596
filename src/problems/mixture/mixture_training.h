#pragma once

#include <functional>
#include <map>

#include "model/cross_fitting.h"
#include "problems/mixture/mixture_setup.h"
#include "problems/mixture/weighted_sources.h"

namespace nestgrad {

/// One plain training of the final model's kind: on the sources in given proportions, or on the
/// target alone. All trainings share their random numbers, which makes their differences less
/// noisy.
class MixtureTraining {
 public:
  static constexpr const char* kFinalPhase = "final_model";
  /// How often the rows of each source are drawn, and perhaps then kept; see SourceWeights.
  struct Blend {
    Vector<double> shares;
    Vector<double> class_factors = {};
  };
  using Shares = std::function<Blend()>;

  /// Trains on the target. The setup must outlive the training.
  explicit MixtureTraining(MixtureSetup& setup);
  /// Trains on the sources. `shares` is called on rank 0, and not before the phase begins, so it
  /// may give an earlier phase's answer. The shares need not sum to one.
  MixtureTraining(MixtureSetup& setup, Shares shares);
  MixtureTraining(const MixtureTraining&) = delete;
  MixtureTraining& operator=(const MixtureTraining&) = delete;

  /// Returns the training as a phase without an evaluation.
  Phase phase(Phase::Role role, std::string name);

  // The remaining functions are called on rank 0, after the phase has ended.

  FrozenModel model();
  Metrics metrics();
  /// Returns a score for each row of the set: 1 if the model gets its label right, and otherwise 0.
  /// For text it is the loss, on up to 512 rows.
  const Eigen::ArrayXd& row_scores(const Dataset& set);

 private:
  Objective objective(const Examples& examples, double weight_decay);
  /// Takes the shares of the sources, which the factors of the classes may follow.
  void use_shares(const std::vector<float>& blend);
  Index pick(Random random) const;
  /// Returns the same `count` rows of the mixture at every call.
  std::vector<Index> sample(Index count) const;

  MixtureSetup& setup_;
  const Shares shares_;
  /// These shares stand until the phase gets its own, which `nestgrad check` never gives it.
  WeightedSources rows_{setup_.strata, setup_.sizes()};
  std::vector<float> class_factors_;
  /// The rows whose out-of-fold loss ends the training of a cross-fitted model.
  std::vector<Index> watched_rows_;
  std::optional<Training> training_;
  std::map<const Dataset*, Eigen::ArrayXd> row_scores_;
};

}  // namespace nestgrad
