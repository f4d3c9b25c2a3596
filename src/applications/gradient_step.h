#pragma once

#include "applications/classifier.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/problem/oracle.h"

namespace nestgrad {

/// How the Jacobian of a gradient step, I - size * Hessian, is applied.
enum class Pullback { kFirstOrder, kFiniteDifference };

struct GradientStepOptions {
  double size = 0.01;
  Pullback pullback = Pullback::kFirstOrder;

  void declare(Options& option);
};

/// The inner function g = w - size grad CE(w; row), where w is the head of x.
class GradientStep {
 public:
  /// Rows that share one product with the Hessian, so that its cost is spread over them.
  static constexpr Index kChunk = 32;

  /// The first two must outlive it.
  GradientStep(Classifier& classifier, const Examples& examples,
               const GradientStepOptions& options);

  void add_values(const Batch& batch, std::span<const Point<float>> points, View<float> sum);
  void add_pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                    View<float> sum);

 private:
  Classifier& classifier_;
  const Examples& examples_;
  GradientStepOptions options_;
  Vector<float> above_;
  Vector<float> below_;
};

}  // namespace nestgrad
