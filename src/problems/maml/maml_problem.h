#pragma once

#include "model/gradient_step.h"
#include "nestgrad/problem/compositional.h"
#include "problems/maml/task_weighting.h"

namespace nestgrad {

struct MamlOptions {
  GradientStepOptions inner;
  double weight_decay = 0;
  TaskWeightingOptions weighting = {};
  /// Whether the shared last layer is held at zero in few-shot episodes. An episode assigns its
  /// labels at random, so any other shared last layer would only add noise (Kao, Chiu and Chen,
  /// 2022).
  bool zero_head = true;
  /// The number of classes in a few-shot episode that is trained on, or 0 for as many as in those
  /// that are scored.
  Index training_ways = 0;
};

/// The oracles of worst-task MAML, for tasks that share their labels. The tasks are the groups of
/// the rows, and L_i is the loss of task i. x is the shared model w, and y holds the tasks'
/// weights, as TaskWeighting says. z has a block for each task, which estimates the adapted model.
/// Support and query rows are separate draws from the task's rows.
///
///   g_i = w - step grad L_i(w)        f = sum_i y_i L_i(z_i)        h = weight_decay / 2 |w|^2
class MamlProblem final : public CompositionalProblem<float> {
 public:
  /// The classifier and the examples must outlive the problem.
  MamlProblem(Classifier& classifier, const Examples& examples, const MamlOptions& options,
              const RandomKey& initial_key);

  void initialize(View<float> x, View<float> y) override;
  void inner(const Batch& batch, const Point<float>& at, View<float> sum) override {
    step_.add_values(examples_, batch, {&at, 1}, sum);
  }
  void inner_fused(const Batch& batch, std::span<const Point<float>> points,
                   View<float> sum) override {
    step_.add_values(examples_, batch, points, sum);
  }
  void outer(const Batch& batch, ConstView<float> z, const Point<float>& at, View<float> sum_z,
             Gradient<float> sum) override;
  void pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                Gradient<float> sum) override {
    if (sum.wants_x()) step_.add_pullback(examples_, batch, at, u, sum.x);
  }
  void add_h_gradient(ConstView<float> x, View<float> sum) override;
  void add_r_gradient(ConstView<float> y, View<float> sum) override {
    weighting_.add_r_gradient(y, sum);
  }

  std::optional<double> outer_value(const Batch& batch, ConstView<float> z, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> h_value(ConstView<float> x) override;
  std::optional<double> r_value(ConstView<float> y) override { return weighting_.r_value(y); }

 private:
  Index task_of(const Batch& batch) const { return examples_.data->groups.codes[batch.rows[0]]; }

  Classifier& classifier_;
  const Examples& examples_;
  GradientStep step_;
  TaskWeighting weighting_;
  float weight_decay_;
  RandomKey initial_key_;
};

}  // namespace nestgrad
