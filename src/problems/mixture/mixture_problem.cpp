#include "problems/mixture/mixture_problem.h"

#include "model/gather.h"
#include "model/parameter_points.h"

namespace nestgrad {
namespace {

CompositionalLayout layout_for(const Dataset& sources, Index parameters, double radius) {
  const Categories& groups = sources.groups;
  return {.composition = Composition::kDual,
          .x_set = Set::simplex(std::ssize(groups.names)),
          .y_set = Set::ball(parameters, radius),
          .z_size = std::ssize(groups.names),
          .inner_rows = drawn_from(sources, Population::balanced(groups.rows_by_name())),
          .outer_rows = {},
          .outer_is_exact = true};
}

}  // namespace

MixtureProblem::MixtureProblem(Classifier& classifier, const Examples& sources,
                               const Examples& target, const MixtureOptions& options,
                               const RandomKey& initial_key)
    : CompositionalProblem(layout_for(*sources.data, classifier.parameter_count(), options.radius)),
      classifier_(classifier),
      sources_(sources),
      target_(target),
      options_(options),
      initial_key_(initial_key),
      penalties_(Vector<float>::Zero(layout().z_size)) {
  for (const std::int32_t source : sources.data->groups.codes) ++penalties_[source];
  penalties_ = static_cast<float>(options.spread) * penalties_.cwiseInverse();
  Vector<float> start(classifier.parameter_count());
  classifier.initialize(start, initial_key);
  statistics_ = classifier.freeze(start, *sources.data, layout().inner_rows).statistics;
}

void MixtureProblem::initialize(View<float> x, View<float> y) {
  x.setConstant(1.0F / x.size());
  classifier_.initialize(y, initial_key_);
  if (!y.isZero(0)) return;
  // At y = 0 every gap is zero, and rounding would decide where y goes. So y starts at random.
  Random random(initial_key_);
  for (float& entry : y)
    entry = static_cast<float>(options_.radius * random.normal() / std::sqrt(y.size()));
}

template <class Weigh>
void MixtureProblem::compare(const Batch& batch, Network::Points models, View<float> sum,
                             const Weigh& weigh) {
  // A sample contributes to only one source's entry of g, so it is scaled by the number of sources.
  const auto sources = static_cast<float>(penalties_.size());
  const auto source_of = [&](Index i) { return sources_.data->groups.codes[batch.rows[i]]; };
  const InputBatch inputs = InputBatch(batch).with({.fixed = statistics_.data()});
  classifier_.add_gradient(sources_, inputs, models, sum, [&](Index p, Index i, float loss) {
    return weigh(p, source_of(i), -sources, loss);
  });
  std::array<Index, Network::kBlockRows> rows{};
  for (Index first = 0; first < batch.size(); first += Network::kBlockRows) {
    const Index count = std::min(Network::kBlockRows, batch.size() - first);
    for (Index i = 0; i < count; ++i) rows[i] = batch.noise(first + i).below(target_.data->rows);
    classifier_.add_gradient(target_, inputs.with_rows(std::span(rows).first(count)), models, sum,
                             [&](Index p, Index i, float loss) {
                               return weigh(p, source_of(first + i), sources, loss);
                             });
  }
}

void MixtureProblem::inner_fused(const Batch& batch, std::span<const Point<float>> points,
                                 View<float> sum) {
  compare(batch, ParameterPoints(points, &Point<float>::y).points(), empty_view<float>(),
          [&](Index p, Index source, float share, float loss) {
            sum[source] += points[p].weight * share * loss;
            return 0.0F;
          });
}

void MixtureProblem::pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                              Gradient<float> sum) {
  if (!sum.wants_y()) return;
  compare(batch, std::array{at.y.data()}, sum.y,
          [&](Index, Index source, float share, float) { return at.weight * share * u[source]; });
}

void MixtureProblem::outer(const Batch& batch, ConstView<float> z, const Point<float>& at,
                           View<float> sum_z, Gradient<float> sum) {
  const float weight = at.weight * batch.size(), c = options_.smoothing;
  if (options_.objective == MixtureOptions::Objective::kMixed) {
    const float gap = at.x.dot(z), slope = weight * gap / std::sqrt(gap * gap + c);
    sum_z += slope * at.x;
    if (sum.wants_x()) sum.x += slope * z;
  } else {
    const auto sizes = (z.array().square() + c).sqrt();
    sum_z.array() += weight * at.x.array() * z.array() / sizes;
    if (sum.wants_x()) sum.x.array() += weight * sizes;
  }
}

void MixtureProblem::add_h_gradient(ConstView<float> x, View<float> sum) {
  sum += 2 * penalties_.cwiseProduct(x);
}

std::optional<double> MixtureProblem::outer_value(const Batch& batch, ConstView<float> z,
                                                  ConstView<float> x, ConstView<float> /*y*/) {
  const Vector<double> gaps = z.cast<double>(), weights = x.cast<double>();
  if (options_.objective == MixtureOptions::Objective::kMixed) {
    return batch.size() * std::sqrt(std::pow(weights.dot(gaps), 2) + options_.smoothing);
  }
  return batch.size() *
         (weights.array() * (gaps.array().square() + options_.smoothing).sqrt()).sum();
}

std::optional<double> MixtureProblem::h_value(ConstView<float> x) {
  return penalties_.cast<double>().dot(x.cast<double>().cwiseAbs2());
}

}  // namespace nestgrad
