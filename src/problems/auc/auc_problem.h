#pragma once

#include <functional>

#include "model/gradient_step.h"
#include "nestgrad/problem/compositional.h"

namespace nestgrad {

struct AucOptions {
  GradientStepOptions inner;
  double weight_decay = 0;
};

/// The oracles of AUC maximization. x = (w, a, b) holds the model and the mean scores of the
/// positives and the negatives, and y = theta. Below, s is the sigmoid of the output of the model
/// z, and p = 1/2 is the expected share of positives in a minibatch.
///
///   g = w - step grad CE(w)                                 h = weight_decay / 2 |w|^2
///   f = (1-p) (s-a)^2 - 2 (1 + theta) (1-p) s - p (1-p) theta^2       on a positive row
///       p (s-b)^2 + 2 (1 + theta) p s - p (1-p) theta^2               on a negative row
class AucProblem final : public CompositionalProblem<float> {
 public:
  /// `rows` must draw the labels 0 and 1 equally often. `start` writes the initial w. The
  /// classifier and the examples must outlive the problem.
  AucProblem(Classifier& classifier, const Examples& examples, const Population& rows,
             const AucOptions& options, std::function<void(View<float>)> start);

  /// Starts a, b and theta at their optimal values for the initial w, estimated on a sample of
  /// rows.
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
  /// The size of w, which is also the index of a in x.
  Index size_;
};

}  // namespace nestgrad
