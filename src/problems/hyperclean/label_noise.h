#pragma once

#include <vector>

#include "model/classifier.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// The chance that a row of each true class carries each label.
class LabelNoise {
 public:
  /// The noise that best explains the labels, if `model` gives the chances of the true classes.
  /// Errors are taken to be spread evenly, unless a few pairs of classes clearly hold many of them.
  /// A model that has seen no trusted row is `timid`: it takes much of the noise for doubt about
  /// the class. Its logits are then scaled up, as far as that explains the labels clearly better.
  LabelNoise(Classifier& classifier, const Examples& noisy, const FrozenModel& model,
             bool timid = false);

  /// For each true class, the chance of `label`.
  std::span<const float> likelihoods(std::int32_t label) const {
    return std::span(chances_).subspan(label * classes_, classes_);
  }
  /// Bayes' rule: turns the chances of a row's true class into those given its label too.
  /// Returns the chance of that label.
  double condition_on(std::int32_t label, std::span<double> chances) const;

 private:
  float& chance(Index truth, Index label) { return chances_[label * classes_ + truth]; }
  /// Returns the labels' log-likelihood.
  double fit(const std::vector<float>& logits, const std::vector<std::int32_t>& labels);
  void smooth(const std::vector<double>& class_sizes);

  /// Small, so that the estimate stays low where a weak model cannot tell noise from overlap.
  static constexpr float kFirstGuess = 0.02F;

  Index classes_;
  std::vector<float> chances_;
};

/// Trains on from `cleaned`, on both sets: trusted rows by their cross-entropy, and noisy rows by
/// the likelihood of their labels under the noise that `cleaned` implies. `cleaned` is first read
/// when training starts. All that it refers to must outlive the objective.
Objective refit_objective(Classifier& classifier, const Examples& noisy, const Examples& trusted,
                          const ConstView<float>& cleaned, double weight_decay);

}  // namespace nestgrad
