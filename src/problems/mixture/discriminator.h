#pragma once

#include "data/data.h"
#include "loop/run_options.h"
#include "model/classifier.h"
#include "nestgrad/problem/derivative_check.h"
#include "problems/mixture/scored_rows.h"
#include "solvers/early_stopping.h"
#include "solvers/sgd.h"

namespace nestgrad {

/// A cross-fitted network that learns, from the sources alone, what each source's rows look like
/// and how each source labels them. With K sources and C classes, its outputs are:
///
/// - K logits of q(source | features);
/// - C logits that all sources share;
/// - for each source, C corrections to those, which give p_source(label | features).
///
/// The loss of a row is -log q(its source | features) - log p_(its source)(its label | features).
/// All sources but tiny ones are drawn equally often. The scores are corrected for that, so that
/// their q is proportional to the sources' densities.
class Discriminator {
 public:
  static constexpr Index kFolds = 3;

  /// `final_model` decides the kind of network. The data must outlive the discriminator.
  Discriminator(const ModelOptions& final_model, const Data& data, const RunOptions& run);

  const ModelOptions& options() const { return options_; }
  /// The discriminator must outlive these two.
  Objective objective(double weight_decay);
  HeldOutScore held_out_score();
  /// Compares the objective's gradient with finite differences.
  DerivativeReport check_derivatives();

  /// These score a sample of the rows, each by one copy that has not seen it.
  ScoredRows score_source(Index source, const float* parameters);
  ScoredRows score_target(const float* parameters);
  /// Returns the probability of each class on the rows of `score_target`, a column for each, as the
  /// experts give it together for this mixture of the sources.
  Eigen::ArrayXXd chances_on_target(const float* parameters, const Vector<double>& mixture);

 private:
  class AsProblem;

  Index first_correction(Index source) const { return sources_ + (source + 1) * classes_; }
  /// These fill `gate_` with log q, and `expert_` with log p_source, for the outputs of one row.
  void read_gate(ConstMatrix outputs);
  void read_expert(ConstMatrix outputs, Index source);
  void write_losses(const InputBatch& batch, const float* parameters, View<float> losses);
  void add_gradient(const InputBatch& batch, float weight, const float* parameters, float* sum);
  ScoredRows score_rows(const Dataset& set, Rows rows, const float* parameters);
  std::vector<Index> target_rows() const;
  /// Returns up to `most` rows of the source, at random.
  Rows sample(Index source, Index most) const;

  const Data& data_;
  const Index sources_;
  const Index classes_;
  const RandomKey initial_key_;
  const ModelOptions options_;
  Classifier network_;
  /// The rows of each source, in a random order.
  std::vector<std::vector<Index>> strata_;
  /// How often each source is drawn.
  const Vector<double> shares_;
  std::vector<Index> watched_rows_;
  Eigen::ArrayXf gate_{sources_};
  Eigen::ArrayXf expert_{classes_};
};

}  // namespace nestgrad
