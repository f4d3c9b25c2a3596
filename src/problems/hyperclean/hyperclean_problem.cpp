#include "problems/hyperclean/hyperclean_problem.h"

#include "model/gather.h"
#include "model/parameter_points.h"

namespace nestgrad {
namespace {

/// Returns the `weigh` callback of Classifier for terms sigmoid(x_i) value(y). The callback adds
/// the term's derivative in x_i to `sum.x`, and returns the factor by which the gradient of `value`
/// is weighted.
template <class AnyPoint>
auto row_weights(const Batch& batch, std::span<const AnyPoint> points, Gradient<float>& sum) {
  return [&batch, points, &sum](Index p, Index i, float value) {
    const float kept = sigmoid(points[p].x[batch.rows[i]]), weight = points[p].weight * kept;
    if (sum.wants_x()) sum.x[batch.first_slot + i] += weight * (1 - kept) * value;
    return weight;
  };
}

}  // namespace

HypercleanProblem::HypercleanProblem(Classifier& classifier, const Examples& noisy,
                                     const Examples& trusted, double l2, double doubt, Start start)
    : BilevelProblem({.x_set = Set::free(noisy.data->rows),
                      .y_size = classifier.parameter_count(),
                      .lower_rows = drawn_from(*noisy.data, noisy.data->rows),
                      .upper_rows = drawn_from(*trusted.data, trusted.data->rows),
                      .x_per_lower_row = true,
                      .has_curvature = classifier.has_curvature(),
                      .chunk = classifier.chunk()}),
      classifier_(classifier),
      noisy_(noisy),
      trusted_(trusted),
      l2_(static_cast<float>(l2)),
      doubt_(doubt),
      start_(std::move(start)) {}

void HypercleanProblem::lower_fused(const Batch& batch, std::span<const Point<float>> points,
                                    Gradient<float> sum) {
  classifier_.add_gradient(noisy_, batch, ParameterPoints(points, &Point<float>::y).points(), sum.y,
                           row_weights(batch, points, sum));
  add_weighted(sum.y, 2 * l2_ * batch.size(), points, &Point<float>::y);
}

void HypercleanProblem::upper_fused(const Batch& batch, std::span<const Point<float>> points,
                                    Gradient<float> sum) {
  classifier_.add_gradient(trusted_, batch, ParameterPoints(points, &Point<float>::y).points(),
                           sum.y, [&](Index p, Index, float loss) {
                             if (doubt_ == 0) return points[p].weight;
                             const double believed = (1 - doubt_) * std::exp(-loss);
                             return static_cast<float>(points[p].weight * believed /
                                                       (believed + doubt_ / classifier_.outputs()));
                           });
}

void HypercleanProblem::lower_curvature_fused(const Batch& batch,
                                              std::span<const DirectedPoint<float>> points,
                                              Gradient<float> sum) {
  while (!points.empty()) {
    const auto pass = points.first(std::min<std::size_t>(points.size(), Network::kMaxPoints / 2));
    points = points.subspan(pass.size());
    std::array<const float*, Network::kMaxPoints> pairs{};
    for (std::size_t p = 0; p < pass.size(); ++p) {
      pairs[2 * p] = pass[p].y.data();
      pairs[2 * p + 1] = pass[p].v.data();
      if (sum.wants_y()) sum.y += 2 * l2_ * pass[p].weight * batch.size() * pass[p].v;
    }
    classifier_.add_curvature(noisy_, batch, {pairs.data(), 2 * pass.size()}, sum.y,
                              row_weights(batch, pass, sum));
  }
}

std::optional<double> HypercleanProblem::lower_value(const Batch& batch, ConstView<float> x,
                                                     ConstView<float> y) {
  double total = l2_ * batch.size() * y.cast<double>().squaredNorm();
  classifier_.add_gradient(noisy_, batch, std::array{y.data()}, empty_view<float>(),
                           [&](Index, Index i, float loss) {
                             total += sigmoid<double>(x[batch.rows[i]]) * loss;
                             return 0.0F;
                           });
  return total;
}

std::optional<double> HypercleanProblem::upper_value(const Batch& batch, ConstView<float> /*x*/,
                                                     ConstView<float> y) {
  return upper_loss(classifier_, trusted_, batch, y.data(), doubt_);
}

double upper_loss(Classifier& classifier, const Examples& examples, const InputBatch& rows,
                  const float* y, double doubt) {
  double total = 0;
  classifier.add_gradient(
      examples, rows, std::array{y}, empty_view<float>(), [&](Index, Index, double loss) {
        total += doubt == 0
                     ? loss
                     : -std::log((1 - doubt) * std::exp(-loss) + doubt / classifier.outputs());
        return 0.0F;
      });
  return total;
}

}  // namespace nestgrad
