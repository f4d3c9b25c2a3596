#include "problems/maml/task_weighting.h"

#include <algorithm>
#include <cmath>

#include "nestgrad/core/random.h"

namespace nestgrad {
namespace {

/// Returns the nearest weights that sum to 1 and lie between 0 and `caps`.
Eigen::ArrayXd nearest_capped_weights(const Eigen::ArrayXd& point, const Eigen::ArrayXd& caps) {
  const auto lowered = [&](double level) { return (point - level).max(0.0).min(caps); };
  double low = point.minCoeff() - 1, high = point.maxCoeff();
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = (low + high) / 2;
    (lowered(middle).sum() > 1 ? low : high) = middle;
  }
  return lowered(high);
}

}  // namespace

TaskWeighting::TaskWeighting(Index tasks, const TaskWeightingOptions& options)
    : plain_(options.plain), places_(tasks, kDropped) {
  std::vector<Learnability> verdicts = options.learnability;
  verdicts.resize(tasks, Learnability::kShown);
  for (const Learnability part : {Learnability::kShown, Learnability::kUnknown}) {
    for (Index task = 0; task < tasks; ++task) {
      if (verdicts[task] != part) continue;
      places_[task] = kept();
      tasks_.push_back(task);
    }
  }
  shown_ = std::ranges::count(verdicts, Learnability::kShown);
  curvature_ = static_cast<float>(options.evenness * kept());
}

Set TaskWeighting::y_set() const {
  if (plain_) return Set::box(kept(), 1.0 / kept(), 1.0 / kept());
  if (shown_ == kept()) return Set::simplex(shown_);
  return Set::simplex(shown_) * Set::box(kept() - shown_, 0, 1.0 / kept());
}

void TaskWeighting::initialize(View<float> y) const {
  y.setConstant(1.0F / kept());
  y.head(shown_).setConstant(1.0F / shown_);
}

Vector<float> TaskWeighting::weights(const ConstView<float>& y) const {
  return Vector<float>::NullaryExpr(std::ssize(places_),
                                    [&](Index task) { return weight(task, y); });
}

void TaskWeighting::add_weight_gradient(Index task, float factor, const ConstView<float>& y,
                                        View<float> sum) const {
  const Index place = places_[task];
  if (place == kDropped) return;
  sum[place] += place < shown_ ? left(y) * factor : factor;
  if (place < shown_) sum.tail(kept() - shown_).array() -= y[place] * factor;
}

void TaskWeighting::add_r_gradient(const ConstView<float>& y, View<float> sum) const {
  if (curvature_ == 0) return;
  for (const Index task : tasks_)
    add_weight_gradient(task, curvature_ * (weight(task, y) - 1.0F / kept()), y, sum);
}

double TaskWeighting::r_value(const ConstView<float>& y) const {
  double squares = 0;
  for (const Index task : tasks_) squares += std::pow(weight(task, y) - 1.0 / kept(), 2);
  return curvature_ / 2 * squares;
}

TaskWeighting::Intervals TaskWeighting::intervals(const ConstView<float>& y,
                                                  const Vector<double>& losses,
                                                  const Vector<double>& errors) const {
  constexpr Index kDraws = 1000, kTail = kDraws / 20;
  const Vector<double> all = weights(y).cast<double>();
  Eigen::ArrayXd caps = Eigen::ArrayXd::Ones(kept());
  caps.tail(kept() - shown_) = 1.0 / kept();
  // At the optimum, the weights are the projection of losses / curvature. `point` projects to the
  // present weights, and in it a task at a bound lies as far beyond that bound as its loss says.
  const Eigen::ArrayXd own = all(tasks_);
  Eigen::ArrayXd point = losses(tasks_) / curvature_;
  point -= y.head(shown_).cast<double>().dot((point - own).head(shown_).matrix());
  const double near = 0.01 / kept();
  point =
      (own < near).select(own.min(point), (own > caps - near).select(own.max(point), own)).eval();

  // The losses of two samples differ by sqrt(2) standard errors.
  const Eigen::ArrayXd spread = std::sqrt(2.0) / curvature_ * errors(tasks_);
  Random random({});
  Eigen::MatrixXd draws(kDraws, kept());
  for (auto draw : draws.rowwise()) {
    const Eigen::ArrayXd noise =
        Eigen::ArrayXd::NullaryExpr(kept(), [&] { return random.normal(); });
    draw = nearest_capped_weights(point + spread * noise, caps);
  }
  Intervals result{all, all};
  for (Index place = 0; place < kept(); ++place) {
    auto sorted = draws.col(place);
    std::sort(sorted.begin(), sorted.end());
    result.low[tasks_[place]] = sorted[kTail];
    result.high[tasks_[place]] = sorted[kDraws - 1 - kTail];
  }
  return result;
}

}  // namespace nestgrad
