#pragma once

#include <string>

#include "config/options.h"
#include "model/classifier.h"
#include "model/prediction/scores.h"
#include "solvers/early_stopping.h"

namespace nestgrad {

/// The measure of a ranking that a run maximizes.
struct RankingMetric {
  enum class Kind { kAuc, kPartialAuc, kAveragePrecision };

  void declare(Options& option);
  /// The value of problem.objective, which is also the metric's name without its prefix.
  std::string name() const;
  double of(const Ranking& ranking) const;
  double of(std::span<const double> scores, std::span<const std::int32_t> positive) const {
    return of(rate_ranking(scores, positive, max_fpr));
  }
  /// Returns every measure of a ranking, with this one first. `set` is the prefix of their names.
  Metrics all(const std::string& set, const Ranking& ranking) const;

  /// Returns this measure as the score of a cross-fitted model. `sides` lists the negative rows and
  /// the positive rows, of which a few thousand each are scored. The classifier and the examples
  /// must outlive the score. The score is lowered by `loss_weight` times the cross-entropy, which
  /// is less noisy than any measure of a ranking.
  HeldOutScore held_out_score(Classifier& classifier, const Examples& examples,
                              const std::vector<std::vector<Index>>& sides,
                              double loss_weight) const;

  Kind kind = Kind::kAuc;
  double max_fpr = 0.1;
};

}  // namespace nestgrad
