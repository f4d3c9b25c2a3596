#pragma once

#include <deque>

#include "problems/mixture/mixture_training.h"
#include "problems/mixture/source_weighting.h"

namespace nestgrad {

/// Measures what each source is worth: the target's score with it and without it. One of the two is
/// the final model's. The other takes one more training, which leaves the source out if the mixture
/// uses it, and otherwise gives it an equal share.
class Worth {
 public:
  /// Whether those trainings are cheap enough to be run by default.
  static bool is_affordable(const MixtureSetup& setup);

  /// `found` is called on rank 0, once the main phase has ended.
  Worth(MixtureSetup& setup, std::function<const SourceWeights&()> found);

  void add_phases(std::vector<Phase>& phases);
  /// Adds worth.csv, and the same table for the console and the report.
  void report(MixtureTraining& final_model, Findings& findings);

 private:
  bool is_used(Index source) const;
  Vector<double> altered_shares(Index source) const;

  MixtureSetup& setup_;
  const std::function<const SourceWeights&()> found_;
  std::deque<MixtureTraining> trainings_;
};

}  // namespace nestgrad
