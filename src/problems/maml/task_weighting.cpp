#include "problems/maml/task_weighting.h"

#include <algorithm>
#include <cmath>

#include "nestgrad/core/random.h"

namespace nestgrad {

TaskWeighting::TaskWeighting(Index tasks, const TaskWeightingOptions& options)
    : plain_(options.plain), places_(tasks, kFixed), fixed_(tasks) {
  const auto kept =
      static_cast<float>(tasks - std::ranges::count(options.learnability, Learnability::kNone));
  for (Index task = 0; task < tasks; ++task) {
    if (options.learnability.empty() || options.learnability[task] == Learnability::kShown) {
      places_[task] = std::ssize(competing_);
      competing_.push_back(task);
    } else if (options.learnability[task] == Learnability::kUnknown) {
      fixed_[task] = 1 / kept;
    }
  }
  left_ = competing_.size() / kept;
  curvature_ = static_cast<float>(options.evenness) * kept * left_ * left_;
}

Set TaskWeighting::y_set() const {
  const Index size = std::ssize(competing_);
  return plain_ ? Set::box(size, 1.0 / size, 1.0 / size) : Set::simplex(size);
}

Vector<float> TaskWeighting::weights(const ConstView<float>& y) const {
  return Vector<float>::NullaryExpr(std::ssize(places_),
                                    [&](Index task) { return weight(task, y); });
}

void TaskWeighting::add_r_gradient(const ConstView<float>& y, View<float> sum) const {
  sum.array() += curvature_ * (y.array() - 1.0F / y.size());
}

double TaskWeighting::r_value(const ConstView<float>& y) const {
  return curvature_ / 2 * (y.cast<double>().array() - 1.0 / y.size()).square().sum();
}

TaskWeighting::Intervals TaskWeighting::intervals(const ConstView<float>& y,
                                                  const Vector<double>& losses,
                                                  const Vector<double>& errors) const {
  constexpr Index kDraws = 1000, kTail = kDraws / 20;
  // At the optimum, y is the projection of `slope` times the losses onto the simplex. `before` is
  // the point that projects to this y, and in which a task without weight lies as far below zero
  // as its loss says.
  const double slope = left_ / curvature_;
  const Eigen::ArrayXd shares = y.cast<double>(), scaled = slope * losses(competing_);
  const double level = (shares * (scaled - shares)).sum();
  const Eigen::ArrayXd before =
      (shares * y.size() < 0.01).select(shares.min(scaled - level), shares);

  // The losses of two samples differ by sqrt(2) standard errors.
  const Eigen::ArrayXd spread = std::sqrt(2.0) * slope * errors(competing_);
  Random random({});
  Eigen::MatrixXd draws(y.size(), kDraws);
  for (auto draw : draws.colwise()) {
    for (Index k = 0; k < y.size(); ++k) draw[k] = before[k] + spread[k] * random.normal();
    y_set().project(draw);
  }
  const Vector<double> own = weights(y).cast<double>();
  Intervals result{own, own};
  for (const Index task : competing_) {
    Vector<double> sorted = left_ * draws.row(places_[task]);
    std::sort(sorted.begin(), sorted.end());
    result.low[task] = std::min(own[task], sorted[kTail]);
    result.high[task] = std::max(own[task], sorted[kDraws - 1 - kTail]);
  }
  return result;
}

}  // namespace nestgrad
