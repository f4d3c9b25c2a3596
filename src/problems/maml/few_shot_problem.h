#pragma once

#include "model/prediction/task_adaptation.h"
#include "problems/maml/episodes.h"
#include "problems/maml/maml_problem.h"
#include "problems/maml/zero_head_loss.h"

namespace nestgrad {

/// The oracles of worst-task MAML on few-shot episodes. x is the shared model w, and y holds the
/// weights of the T tasks, as TaskWeighting says. A sample is a task i together with an episode,
/// which is drawn with Batch::noise.
///
///   f = T y_i L_query(w - step grad L_support(w))          h = weight_decay / 2 |w|^2
///
/// An adapted model has no meaning outside its episode, so the solver keeps no running estimate of
/// it. This is CODA with beta = 1: `outer` adapts the model for each sample, and z is unused.
class FewShotProblem final : public CompositionalProblem<float> {
 public:
  /// The classifier and the episodes must outlive the problem, and so must `closed_form`, which
  /// the exact pullback needs. Otherwise, if the classifier has batch norm, one chunk must hold a
  /// whole episode.
  FewShotProblem(Classifier& classifier, Episodes& episodes, const MamlOptions& options,
                 const RandomKey& initial_key, ZeroHeadLoss* closed_form = nullptr);

  void initialize(View<float> x, View<float> y) override;
  void inner(const Batch& /*batch*/, const Point<float>& /*at*/, View<float> /*sum*/) override {}
  void outer(const Batch& batch, ConstView<float> z, const Point<float>& at, View<float> sum_z,
             Gradient<float> sum) override;
  void pullback(const Batch& /*batch*/, const Point<float>& /*at*/, ConstView<float> /*u*/,
                Gradient<float> /*sum*/) override {}
  void add_h_gradient(ConstView<float> x, View<float> sum) override;
  void add_r_gradient(ConstView<float> y, View<float> sum) override {
    weighting_.add_r_gradient(y, sum);
  }

  std::optional<double> outer_value(const Batch& batch, ConstView<float> z, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> h_value(ConstView<float> x) override;
  std::optional<double> r_value(ConstView<float> y) override { return weighting_.r_value(y); }

  /// Returns each task's accuracy over `count` episodes. Every call draws the same episodes.
  std::vector<TaskScore> scores(Index count, const ConstView<float>& model);

 private:
  /// Sets `adapted_` to the model after one step on the support rows. Returns the rows to pass
  /// through that model, of which the query rows come last. With batch norm the support rows come
  /// first and supply the statistics, so that no query row affects another.
  InputBatch adapt(const Episodes::Episode& episode, const ConstView<float>& model);
  /// Returns the mean loss of the query rows, and adds its gradient at the adapted model to `sum`.
  double query_loss(const Episodes::Episode& episode, const ConstView<float>& model,
                    View<float> sum);

  /// Returns the same loss, and adds `weight` times its gradient at the shared model to `sum`.
  double episode_loss(const Episodes::Episode& episode, const ConstView<float>& model, float weight,
                      View<float> sum);

  Classifier& classifier_;
  Episodes& episodes_;
  GradientStep step_;
  ZeroHeadLoss* closed_form_;
  TaskWeighting weighting_;
  float weight_decay_;
  RandomKey initial_key_;
  Vector<float> adapted_ = Vector<float>::Zero(classifier_.parameter_count());
  Vector<float> query_gradient_ = adapted_;
};

}  // namespace nestgrad
