#pragma once

#include "model/classifier.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/problem/derivative_check.h"
#include "nestgrad/problem/oracle.h"

namespace nestgrad {

/// How the Jacobian of a gradient step, I - size * Hessian, is applied.
enum class Pullback { kFirstOrder, kFiniteDifference };

struct GradientStepOptions {
  double size = 0.01;
  Pullback pullback = Pullback::kFirstOrder;

  void declare(Options& option);
  /// Drops the comparisons that a first-order pullback is not meant to pass.
  DerivativeReport judge(DerivativeReport report) const;
};

/// The inner function g = w - size grad CE(w; row), where w is the head of x.
class GradientStep {
 public:
  /// The classifier must outlive it.
  GradientStep(Classifier& classifier, const GradientStepOptions& options);

  /// Rows that share one product with the Hessian, so that its cost is spread over them.
  static Index chunk(const Classifier& classifier);

  void add_values(const Examples& examples, const InputBatch& sample,
                  std::span<const Point<float>> points, View<float> sum);
  void add_pullback(const Examples& examples, const InputBatch& sample, const Point<float>& at,
                    ConstView<float> u, View<float> sum);

 private:
  Classifier& classifier_;
  GradientStepOptions options_;
  Vector<float> above_;
  Vector<float> below_;
};

}  // namespace nestgrad
