#pragma once

#include <functional>

#include "model/gradient_step.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

struct AucOptions {
  GradientStepOptions inner;
  double weight_decay = 0;
};

/// x = (w, a, b) and y = theta. With s the sigmoid of the model z's output, and minibatches whose
/// expected share of positives is p = 1/2:
///
///   g = w - step grad CE(w)                                 h = weight_decay / 2 |w|^2
///   f = (1-p) (s-a)^2 - 2 (1 + theta) (1-p) s - p (1-p) theta^2       on a positive row
///       p (s-b)^2 + 2 (1 + theta) p s - p (1-p) theta^2               on a negative row
class AucProblem final : public CompositionalProblem<float> {
 public:
  /// `rows` must be balanced between labels 0 and 1. `start` sets w. The first two must outlive it.
  AucProblem(Classifier& classifier, const Examples& examples, const Population& rows,
             const AucOptions& options, std::function<void(View<float>)> start);

  /// a, b and theta start at their best values for the starting w.
  void initialize(View<float> x, View<float> y) override;

  void inner(const Batch& batch, const Point<float>& at, View<float> sum) override {
    inner_fused(batch, {&at, 1}, sum);
  }
  void inner_fused(const Batch& batch, std::span<const Point<float>> points,
                   View<float> sum) override;
  void outer(const Batch& batch, ConstView<float> z, const Point<float>& at, View<float> sum_z,
             Gradient<float> sum) override;
  void pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                Gradient<float> sum) override;
  void chain(const Batch& outer_batch, const Batch& inner_batch, ConstView<float> z,
             const Point<float>& at, Gradient<float> sum) override;
  void add_h_gradient(ConstView<float> x, View<float> sum) override;

  std::optional<double> outer_value(const Batch& batch, ConstView<float> z, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> h_value(ConstView<float> x) override;

 private:
  Classifier& classifier_;
  const Examples& examples_;
  AucOptions options_;
  GradientStep step_;
  std::function<void(View<float>)> start_;
  /// The size of w, and so the position of a.
  Index size_;
};

}  // namespace nestgrad
