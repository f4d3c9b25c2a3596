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
/// no weight. Of the T others, each whose test was undecided has its weight in the last part of y,
/// from 0 to 1 / T. The first part of y is on the simplex, and divides what is left among the rest.
///
///   r = evenness T / 2 sum_i (weight_i - 1 / T)^2, over those T tasks
class TaskWeighting {
 public:
  TaskWeighting(Index tasks, const TaskWeightingOptions& options);

  Set y_set() const;
  /// Sets equal weights.
  void initialize(View<float> y) const;
  float weight(Index task, const ConstView<float>& y) const {
    const Index place = places_[task];
    return place == kDropped ? 0 : place < shown_ ? left(y) * y[place] : y[place];
  }
  Vector<float> weights(const ConstView<float>& y) const;
  /// Adds to `sum` the gradient in y of the task's weight, times `factor`.
  void add_weight_gradient(Index task, float factor, const ConstView<float>& y,
                           View<float> sum) const;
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
  static constexpr Index kDropped = -1;

  Index kept() const { return std::ssize(tasks_); }
  float left(const ConstView<float>& y) const { return 1 - y.tail(kept() - shown_).sum(); }

  bool plain_;
  /// The task of each entry of y, and each task's position in y, or kDropped.
  std::vector<Index> tasks_;
  std::vector<Index> places_;
  /// The size of the first part of y.
  Index shown_ = 0;
  /// The second derivative of r in each weight.
  float curvature_ = 0;
};

}  // namespace nestgrad
