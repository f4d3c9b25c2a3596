#include "problems/hyperrep/hyperrep_problem.h"

#include <algorithm>
#include <numeric>

#include "model/gather.h"
#include "model/parameter_points.h"
#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/products.h"

namespace nestgrad {

HyperrepProblem::HyperrepProblem(Model& body, const Examples& lower, const Examples& upper,
                                 Index classes, const HyperrepOptions& options,
                                 const RandomKey& initial_key)
    : BilevelProblem({.x_set = Set::free(body.parameter_count()),
                      .y_size = classes * (body.outputs() + 1),
                      .lower_rows = drawn_from(*lower.data, lower.data->rows),
                      .upper_rows = drawn_from(*upper.data, upper.data->rows),
                      .has_curvature = true,
                      .chunk = body.chunk()}),
      body_(body),
      lower_(lower),
      upper_(upper),
      classes_(classes),
      l2_(static_cast<float>(options.l2)),
      weight_decay_(static_cast<float>(options.weight_decay)),
      initial_key_(initial_key) {}

void HyperrepProblem::initialize(View<float> x, View<float> /*y*/) {
  body_.initialize(x, initial_key_);
}

template <class Use>
void HyperrepProblem::through_body(const Examples& examples, const Batch& batch, const float* x,
                                   Gradient<float>& sum, const Use& use) {
  InputBatch(batch).for_each_block(body_.block_rows(),
                                   [&](const InputBatch& block, Index /*first*/) {
                                     body_.forward(*examples.data, block, {&x, 1});
                                     features_ = body_.network().outputs(0);
                                     const Matrix deltas = feature_deltas_.left(block.size());
                                     if (sum.wants_x()) fill_rows(deltas, nullptr);
                                     use(block.rows);
                                     if (!sum.wants_x()) return;
                                     copy(body_.network().outputs(0), deltas);
                                     body_.network().backward(sum.x.data());
                                   });
}

Matrix HyperrepProblem::logits(const float* head, const Buffer& buffer) const {
  const Matrix out = buffer.left(features_.columns);
  fill_rows(out, head + classes_ * features_.rows);
  add_product(out, {head, classes_, features_.rows}, features_);
  return out;
}

void HyperrepProblem::add_to_head(ConstMatrix deltas, Gradient<float>& sum) const {
  if (!sum.wants_y()) return;
  add_product_nt({sum.y.data(), classes_, features_.rows}, deltas, features_);
  add_row_sums(sum.y.data() + classes_ * features_.rows, deltas);
}

void HyperrepProblem::add_to_features(ConstMatrix deltas, const float* head,
                                      const Gradient<float>& sum) const {
  if (!sum.wants_x()) return;
  add_product_tn(feature_deltas_.left(deltas.columns), {head, classes_, features_.rows}, deltas);
}

void HyperrepProblem::add_gradient(const Examples& examples, const Batch& batch,
                                   std::span<const Point<float>> points, Gradient<float>& sum) {
  while (!points.empty()) {
    const float* x = points[0].x.data();
    const auto other = std::ranges::find_if(points, [x](auto& at) { return at.x.data() != x; });
    through_body(examples, batch, x, sum, [&](Rows rows) {
      for (const Point<float>& at : std::span(points.begin(), other)) {
        const Matrix deltas = logits(at.y.data(), logits_);
        loss_.to_probabilities(deltas, examples, rows);
        std::ranges::fill(loss_.per_row, at.weight);
        loss_.to_loss_derivatives(deltas);
        add_to_head(deltas, sum);
        add_to_features(deltas, at.y.data(), sum);
      }
    });
    points = {other, points.end()};
  }
}

void HyperrepProblem::lower_fused(const Batch& batch, std::span<const Point<float>> points,
                                  Gradient<float> sum) {
  add_gradient(lower_, batch, points, sum);
  add_weighted(sum.y, 2 * l2_ * batch.size(), points, &Point<float>::y);
}

void HyperrepProblem::upper_fused(const Batch& batch, std::span<const Point<float>> points,
                                  Gradient<float> sum) {
  add_gradient(upper_, batch, points, sum);
  if (weight_decay_ != 0)
    add_weighted(sum.x, weight_decay_ * batch.size(), points, &Point<float>::x);
}

/// This differentiates <grad_y CE, v> = (p - target) . t, where p holds the probabilities, and t
/// holds the outputs of a head whose parameters are v. `in_t` and `in_logits` end up as the
/// derivatives with respect to t and to the logits.
void HyperrepProblem::lower_curvature(const Batch& batch, const DirectedPoint<float>& at,
                                      Gradient<float> sum) {
  through_body(lower_, batch, at.x.data(), sum, [&](Rows rows) {
    const Matrix in_t = logits(at.y.data(), logits_), in_logits = logits(at.v.data(), slopes_);
    loss_.to_probabilities(in_t, lower_, rows);
    loss_.to_probability_slopes(in_t, in_logits);
    std::ranges::fill(loss_.per_row, at.weight);
    loss_.to_loss_derivatives(in_t);
    loss_.scale_columns(in_logits);
    add_to_head(in_logits, sum);
    add_to_features(in_logits, at.y.data(), sum);
    add_to_features(in_t, at.v.data(), sum);
  });
  if (sum.wants_y()) sum.y += 2 * l2_ * at.weight * batch.size() * at.v;
}

double HyperrepProblem::loss(const Examples& examples, const Batch& batch, const float* x,
                             const float* y) {
  double total = 0;
  Gradient<float> unwanted;
  through_body(examples, batch, x, unwanted, [&](Rows rows) {
    loss_.to_probabilities(logits(y, logits_), examples, rows);
    total = std::accumulate(loss_.per_row.begin(), loss_.per_row.begin() + std::ssize(rows), total);
  });
  return total;
}

std::optional<double> HyperrepProblem::lower_value(const Batch& batch, ConstView<float> x,
                                                   ConstView<float> y) {
  return loss(lower_, batch, x.data(), y.data()) +
         l2_ * batch.size() * y.cast<double>().squaredNorm();
}

std::optional<double> HyperrepProblem::upper_value(const Batch& batch, ConstView<float> x,
                                                   ConstView<float> y) {
  return loss(upper_, batch, x.data(), y.data()) +
         weight_decay_ / 2 * batch.size() * x.cast<double>().squaredNorm();
}

}  // namespace nestgrad
