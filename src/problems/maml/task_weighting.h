#pragma once

#include <vector>

#include "nestgrad/core/set.h"
#include "nestgrad/core/vector.h"
#include "problems/maml/learnability.h"

namespace nestgrad {

struct TaskWeightingOptions {
  /// Whether y is held at equal weights, which gives plain MAML.
  bool plain = false;
  /// The excess loss that doubles a task's weight. With 0, all weight goes to the worst tasks.
  double evenness = 0;
  /// If it is empty, all tasks count as kShown. Otherwise at least one must be.
  std::vector<Learnability> learnability = {};
};

/// Turns the solver's y into the weights of the tasks. A task on which nothing can be learned has
/// no weight. Of the T others, each that is too small to tell has the weight 1 / T. The rest
/// compete for what is left, and y, on the simplex, holds their shares of it.
///
///   r = evenness T / 2 sum_i (weight_i - 1 / T)^2, over the tasks that compete
class TaskWeighting {
 public:
  TaskWeighting(Index tasks, const TaskWeightingOptions& options);

  Set y_set() const;
  float weight(Index task, const ConstView<float>& y) const {
    return places_[task] == kFixed ? fixed_[task] : left_ * y[places_[task]];
  }
  Vector<float> weights(const ConstView<float>& y) const;
  /// Adds to `sum` the gradient in y of `loss` times the task's weight.
  void add_loss_gradient(Index task, float loss, View<float> sum) const {
    if (places_[task] != kFixed) sum[places_[task]] += left_ * loss;
  }
  void add_r_gradient(const ConstView<float>& y, View<float> sum) const;
  double r_value(const ConstView<float>& y) const;

  struct Intervals {
    Vector<double> low;
    Vector<double> high;
  };
  /// Returns a 90% interval for the weight that each task would get in another run, on another
  /// sample of the same size. It takes each task's loss at the answer, and that loss's standard
  /// error. `evenness` must be positive.
  Intervals intervals(const ConstView<float>& y, const Vector<double>& losses,
                      const Vector<double>& errors) const;

 private:
  static constexpr Index kFixed = -1;

  bool plain_;
  /// Each task's position in y, or kFixed.
  std::vector<Index> places_;
  std::vector<float> fixed_;
  std::vector<Index> competing_;
  float left_ = 1;
  /// The second derivative of r in each entry of y.
  float curvature_ = 0;
};

}  // namespace nestgrad
