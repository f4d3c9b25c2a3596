#pragma once

#include <Eigen/Core>
#include <array>

#include "problems/hyperclean/label_judgement.h"

namespace nestgrad {

/// Estimates label noise, and tells it from classes that overlap, by the logits of rows that the
/// model has not memorized.
///
/// The rows that the model gives to each class are cut into thirds by its confidence. Noise puts
/// other labels into all thirds alike, whereas overlap puts ever fewer into the surer ones. See
/// docs/methods/hyperclean.md.
class NoiseEvidence {
 public:
  explicit NoiseEvidence(const LabelledLogits& rows);

  /// The noise to train under, and to rank the labels by.
  LabelNoise noise() const;
  /// Ranks the labels under `trained`, which is the noise that their logits assume. It changes only
  /// the labels that the supported part of the noise explains.
  LabelJudgement judge(const LabelledLogits& rows, const LabelNoise& trained) const;

 private:
  /// Entry (c, l) of such an array concerns the rows of the class c that have the label l.
  using ByPair = Eigen::ArrayXXd;

  void estimate_rates();
  void measure_overlap();
  /// Returns 1 for each class of which the model finds at least half, and 0 for any other. The
  /// labels of such a class cannot be told from noise. The missed rows are counted so many standard
  /// `errors` low.
  Eigen::ArrayXd is_found(double errors) const;
  /// Falls from 1, if such an overlap leaves the noise in no doubt, to 0, if it may explain it all.
  double belief_at(double overlap) const;
  /// Rises from 0 to 1 as the differences between the rates become more likely to come from classes
  /// that overlap unequally than from noise.
  double doubt_of_unequal_rates() const;
  double wrong_share(const ByPair& rates) const;

  Index classes_;
  /// The counts of each third, the surest first.
  std::array<ByPair, 3> thirds_;
  /// The estimated rates of wrong labels, and those that the evidence supports. Both have a
  /// diagonal of zeros.
  ByPair rates_;
  ByPair supported_;
  /// How much less often the other two thirds have their class's label than the surest does, as a
  /// share of what the classes differ by. It is about 0.1 for separable classes, whatever the
  /// noise, and 0.3 or more for classes that overlap throughout.
  double overlap_ = 0;
  double overlap_error_ = 0;
  bool weak_ = false;
};

}  // namespace nestgrad
