#include "problems/auc/auc_problem.h"

#include "math/wide.h"

namespace nestgrad {
namespace {

/// Minibatches are balanced, so this is both p and 1 - p in the formula.
constexpr float kHalf = 0.5;

CompositionalLayout layout_for(const Classifier& classifier, const Population& rows,
                               Pullback pullback) {
  const Index size = classifier.parameter_count();
  const bool exact = pullback == Pullback::kFiniteDifference;
  return {.x_set = Set::free(size + 2),
          .y_set = Set::free(1),
          .z_size = size,
          .inner_rows = rows,
          .outer_rows = rows,
          .pullback_rows = exact ? rows : Population(),
          .chunk = exact ? GradientStep::chunk(classifier) : classifier.chunk(),
          .jacobian_is_constant = !exact};
}

}  // namespace

AucProblem::AucProblem(Classifier& classifier, const Examples& examples, const Population& rows,
                       const AucOptions& options, std::function<void(View<float>)> start)
    : CompositionalProblem(layout_for(classifier, rows, options.inner.pullback)),
      classifier_(classifier),
      examples_(examples),
      options_(options),
      step_(classifier, options.inner),
      start_(std::move(start)),
      size_(classifier.parameter_count()) {}

void AucProblem::initialize(View<float> x, View<float> y) {
  start_(x.head(size_));
  constexpr Index kRowsOfEachLabel = 512;
  std::vector<Index> rows(2 * kRowsOfEachLabel);
  layout().outer_rows.draw({}, 0, rows);
  const std::vector<float> logits = classifier_.apply(*examples_.data, rows, x.data());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    x[size_ + 1 - examples_.labels[rows[i]]] += sigmoid(logits[i]) / kRowsOfEachLabel;
  }
  y[0] = x[size_ + 1] - x[size_];
}

void AucProblem::inner_fused(const Batch& batch, std::span<const Point<float>> points,
                             View<float> sum) {
  step_.add_values(examples_, batch, points, sum);
}

void AucProblem::outer(const Batch& batch, ConstView<float> z, const Point<float>& at,
                       View<float> sum_z, Gradient<float> sum) {
  const float theta = at.y[0];
  const auto in_logit = [&](Index i, float logit) {
    const bool positive = examples_.labels[batch.rows[i]] == 1;
    const Index centre = size_ + (positive ? 0 : 1);
    const float score = sigmoid(logit), sign = positive ? -1 : 1, gap = score - at.x[centre];
    const float weight = at.weight * 2 * kHalf;
    if (sum.wants_x()) sum.x[centre] -= weight * gap;
    if (sum.wants_y()) sum.y[0] += weight * (sign * score - kHalf * theta);
    return weight * (gap + sign * (1 + theta)) * score * (1 - score);
  };
  classifier_.add_custom_gradient(*examples_.data, batch, z.data(), sum_z, in_logit);
}

void AucProblem::pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                          Gradient<float> sum) {
  if (sum.wants_x()) step_.add_pullback(examples_, batch, at, u, sum.x.head(size_));
}

void AucProblem::chain(const Batch& outer_batch, const Batch& inner_batch, ConstView<float> z,
                       const Point<float>& at, Gradient<float> sum) {
  if (options_.inner.pullback == Pullback::kFirstOrder && sum.wants_x()) {
    return outer(outer_batch, z, at, sum.x.head(size_), sum);  // The Jacobian is the identity.
  }
  CompositionalProblem::chain(outer_batch, inner_batch, z, at, sum);
}

void AucProblem::add_h_gradient(ConstView<float> x, View<float> sum) {
  if (options_.weight_decay == 0) return;
  wide(sum.head(size_)) += static_cast<float>(options_.weight_decay) * x.head(size_);
}

std::optional<double> AucProblem::outer_value(const Batch& batch, ConstView<float> z,
                                              ConstView<float> x, ConstView<float> y) {
  const std::vector<float> logits = classifier_.apply(*examples_.data, batch, z.data());
  const double a = x[size_], b = x[size_ + 1], theta = y[0];
  double total = 0;
  for (Index i = 0; i < batch.size(); ++i) {
    const auto s = sigmoid<double>(logits[i]);
    total += examples_.labels[batch.rows[i]] == 1 ? (s - a) * (s - a) - 2 * (1 + theta) * s
                                                  : (s - b) * (s - b) + 2 * (1 + theta) * s;
  }
  return kHalf * (total - kHalf * theta * theta * batch.size());
}

std::optional<double> AucProblem::h_value(ConstView<float> x) {
  return options_.weight_decay / 2 * x.head(size_).cast<double>().squaredNorm();
}

}  // namespace nestgrad
