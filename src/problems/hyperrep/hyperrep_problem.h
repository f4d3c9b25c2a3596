#pragma once

#include "model/cross_entropy.h"
#include "model/model.h"
#include "nestgrad/problem/bilevel.h"

namespace nestgrad {

struct HyperrepOptions {
  double l2 = 1e-3;
  double weight_decay = 0;
};

/// The oracles of hyper-representation learning. x is the body of a network, and y is its head, the
/// last layer: a classes x features matrix of weights, and then the biases. With CE for the
/// cross-entropy:
///
///   g = CE(y, body(x); lower row) + l2 |y|^2
///   f = CE(y, body(x); upper row) + weight_decay / 2 |x|^2
///
/// The features do not depend on y, so points that share x share one pass through the body.
class HyperrepProblem final : public BilevelProblem<float> {
 public:
  /// The body and both sets of examples must outlive the problem.
  HyperrepProblem(Model& body, const Examples& lower, const Examples& upper, Index classes,
                  const HyperrepOptions& options, const RandomKey& initial_key);

  void initialize(View<float> x, View<float> y) override;

  void lower(const Batch& batch, const Point<float>& at, Gradient<float> sum) override {
    lower_fused(batch, {&at, 1}, sum);
  }
  void upper(const Batch& batch, const Point<float>& at, Gradient<float> sum) override {
    upper_fused(batch, {&at, 1}, sum);
  }
  void lower_curvature(const Batch& batch, const DirectedPoint<float>& at,
                       Gradient<float> sum) override;

  void lower_fused(const Batch& batch, std::span<const Point<float>> points,
                   Gradient<float> sum) override;
  void upper_fused(const Batch& batch, std::span<const Point<float>> points,
                   Gradient<float> sum) override;

  std::optional<double> lower_value(const Batch& batch, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> upper_value(const Batch& batch, ConstView<float> x,
                                    ConstView<float> y) override;

 private:
  /// Passes the batch through the body at `x`, block by block. For each block it sets `features_`
  /// and calls `use(rows)`, which adds derivatives with respect to the features to
  /// `feature_deltas_`. Those are then backpropagated through the body, if `sum` wants x.
  template <class Use>
  void through_body(const Examples& examples, const Batch& batch, const float* x,
                    Gradient<float>& sum, const Use& use);
  void add_gradient(const Examples& examples, const Batch& batch,
                    std::span<const Point<float>> points, Gradient<float>& sum);
  double loss(const Examples& examples, const Batch& batch, const float* x, const float* y);

  /// Computes a head's outputs on `features_`, and stores them in `buffer`.
  Matrix logits(const float* head, const Buffer& buffer) const;
  /// These two backpropagate `deltas`, the derivatives with respect to a head's outputs. The first
  /// adds to the gradient in y, and the second adds to `feature_deltas_`.
  void add_to_head(ConstMatrix deltas, Gradient<float>& sum) const;
  void add_to_features(ConstMatrix deltas, const float* head, const Gradient<float>& sum) const;

  Model& body_;
  const Examples& lower_;
  const Examples& upper_;
  Index classes_;
  float l2_;
  float weight_decay_;
  RandomKey initial_key_;
  CrossEntropy loss_{body_.block_rows()};
  ConstMatrix features_;
  Buffer feature_deltas_{body_.outputs(), body_.block_rows()};
  Buffer logits_{classes_, body_.block_rows()}, slopes_{classes_, body_.block_rows()};
};

}  // namespace nestgrad
