#pragma once

#include "model/prediction/task_adaptation.h"
#include "problems/maml/episodes.h"
#include "problems/maml/maml_problem.h"

namespace nestgrad {

/// Robust MAML on episodes. x is a model w, and y a point of the simplex over the T tasks. A sample
/// is a task i, with an episode that its slot's noise draws:
///
///   f = T y_i L_query(w - step grad L_support(w))          h = weight_decay / 2 |w|^2
///
/// An adapted model means nothing outside its episode, so none is tracked, which is CODA with
/// beta = 1: each sample computes its own, and the solver's z is unused.
class FewShotProblem final : public CompositionalProblem<float> {
 public:
  /// The first two must outlive it. The classifier must take a whole episode in one block.
  FewShotProblem(Classifier& classifier, Episodes& episodes, const MamlOptions& options,
                 const RandomKey& initial_key);

  void initialize(View<float> x, View<float> y) override;
  void inner(const Batch& /*batch*/, const Point<float>& /*at*/, View<float> /*sum*/) override {}
  void outer(const Batch& batch, ConstView<float> z, const Point<float>& at, View<float> sum_z,
             Gradient<float> sum) override;
  void pullback(const Batch& /*batch*/, const Point<float>& /*at*/, ConstView<float> /*u*/,
                Gradient<float> /*sum*/) override {}
  void add_h_gradient(ConstView<float> x, View<float> sum) override;

  std::optional<double> outer_value(const Batch& batch, ConstView<float> z, ConstView<float> x,
                                    ConstView<float> y) override;
  std::optional<double> h_value(ConstView<float> x) override;

  /// Each task's accuracy over `count` episodes, which are the same for every model.
  std::vector<TaskScore> scores(Index count, const ConstView<float>& model);

 private:
  /// Sets `adapted_`, and returns the rows to pass through it, which end with the query's. Batch
  /// norm takes its statistics from the support rows, so no query row affects another.
  InputBatch adapt(const Episodes::Episode& episode, const ConstView<float>& model);
  /// Returns the query's mean loss, and adds its gradient at the adapted model to `sum`.
  double query_loss(const Episodes::Episode& episode, const ConstView<float>& model,
                    View<float> sum);

  Classifier& classifier_;
  Episodes& episodes_;
  GradientStep step_;
  float weight_decay_;
  RandomKey initial_key_;
  Vector<float> adapted_ = Vector<float>::Zero(classifier_.parameter_count());
  Vector<float> slope_ = adapted_;
};

}  // namespace nestgrad
