#pragma once

#include <vector>

#include "nestgrad/core/random.h"
#include "problems/mixture/label_association.h"
#include "problems/mixture/matched_weights.h"

namespace nestgrad {

/// The weights that SourceMatching finds, and what it has learnt about the sources.
struct SourceMatch {
  enum class Standing {
    kSound,
    /// It is used, but its rows are too few to show that its labels depend on their features.
    kUnproven,
    /// These two get no weight.
    kUninformative,
    kMisleading,
  };

  /// The interval is over resamplings of the target and of the sources.
  MatchedWeights weights;
  std::vector<Standing> standings = {};
  /// Whether the sources that are not uninformative differ by more than their noise.
  bool sources_differ = false;
  /// Whether every source would be misleading, in which case none is left out for that.
  bool all_mislead = false;
  /// How far the experts' loss on the target is from their loss on the weighted sources.
  double loss_gap = 0;
};

/// Turns the Discriminator's scores into weights. The sources' many rows decide which sources teach
/// anything, and in which few directions they differ. The target's few rows decide only where the
/// target lies in those directions. docs/methods/mixture.md has the steps.
class SourceMatching {
 public:
  /// `sizes` has the number of rows of each source, of which only some need be scored.
  explicit SourceMatching(Vector<double> sizes);

  /// Is called once for each source, in order. It keeps only summaries of the rows.
  void add_source(const ScoredRows& rows);
  /// `pooled_share` of the weight goes to the sources whose labels suit the target, by their sizes.
  SourceMatch match(const ScoredRows& target, double pooled_share, const RandomKey& key) const;

 private:
  /// Returns the matrix that maps a posterior to the canonical directions in which the informative
  /// sources clearly differ. In each of them, the rows of one source have a variance of at most 1.
  Eigen::MatrixXd discriminants(const Eigen::ArrayXd& is_informative) const;

  const Vector<double> sizes_;
  const Index count_ = sizes_.size();
  std::vector<LabelAssociation> associations_;
  std::vector<Eigen::ArrayXd> label_shares_;
  Eigen::ArrayXd scored_rows_{count_};
  Vector<double> own_losses_{count_};
  /// Column j is the mean of P(source | features, label) over the rows of source j.
  Eigen::MatrixXd mean_posteriors_{count_, count_};
  /// The covariance of that posterior within a source, as a mean over the sources.
  Eigen::MatrixXd covariance_ = Eigen::MatrixXd::Zero(count_, count_);
};

}  // namespace nestgrad
