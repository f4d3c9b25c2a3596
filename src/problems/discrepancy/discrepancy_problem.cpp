#include "problems/discrepancy/discrepancy_problem.h"

#include <cmath>

#include "model/gather.h"
#include "nn/cpu/kernels/products.h"

namespace nestgrad {
namespace {

/// A screen may leave out much of a sharded source. A sample must then be a row of the training
/// set, or it would not go to the rank that holds that row.
bool samples_training_rows(const Data& data, const MatchedRows& matched) {
  return data.train.shard && matched.start.size() > 0;
}

Population population_of(const Data& data, const MatchedRows& matched) {
  if (samples_training_rows(data, matched))
    return drawn_from(data.train, Population::balanced({matched.sources}));
  const Index count = std::ssize(matched.sources);
  return Population(count).sharded(data.train.shard ? count : 0);
}

}  // namespace

DiscrepancyProblem::DiscrepancyProblem(const Data& data, const Coordinates& coordinates,
                                       const MatchedRows& matched,
                                       const DiscrepancyOptions& options, double unit,
                                       const RandomKey& initial_key)
    : CompositionalProblem({.composition = Composition::kBoth,
                            .x_set = Set::simplex(std::ssize(matched.sources)),
                            .y_set = Set::ball(2 * options.directions * coordinates.width(), 1),
                            .z_size = 1,
                            .inner_rows = population_of(data, matched),
                            .outer_rows = {},
                            .outer_is_exact = true}),
      data_(data),
      coordinates_(coordinates),
      matched_(matched),
      options_(options),
      width_(coordinates.width()),
      initial_key_(initial_key),
      scale_(coordinates.scale),
      rows_(2 * kPairs, width_),
      projections_(2 * options.directions, 2 * kPairs) {
  for (float& scale : scale_) scale = static_cast<float>(scale / std::sqrt(unit));
  intercept_ = static_cast<float>(1 / std::sqrt(unit));
  if (!samples_training_rows(data, matched)) return;
  places_.resize(data.train.rows);
  for (Index i = 0; i < std::ssize(matched.sources); ++i) places_[matched.sources[i]] = i;
}

void DiscrepancyProblem::initialize(View<float> x, View<float> y) {
  x.setConstant(1.0F / x.size());
  if (matched_.start.size() > 0) x = matched_.start;
  Random random(initial_key_);
  for (float& entry : y) entry = static_cast<float>(random.normal());
  y.normalize();
}

template <class Work>
void DiscrepancyProblem::for_each_block(const Batch& batch, const Work& work) {
  const Scaling scaling{coordinates_.shift.data(), scale_.data()};
  std::array<Index, kPairs> places{}, sources{}, targets{};
  for (Index first = 0; first < batch.size(); first += kPairs) {
    const Batch block = batch.slice(first, std::min(kPairs, batch.size() - first));
    for (Index i = 0; i < block.size(); ++i) {
      places[i] = places_.empty() ? block.rows[i] : places_[block.rows[i]];
      sources[i] = matched_.sources[places[i]];
      targets[i] = matched_.targets[block.noise(i).below(std::ssize(matched_.targets))];
    }
    Matrix out = rows_.corner(block.size(), coordinates_.features());
    gather_from(data_.train, sources.data(), scaling, out);
    out.data = out[block.size()];
    gather_from(data_.validation, targets.data(), scaling, out);
    if (coordinates_.has_intercept) {
      const Matrix all = rows_.corner(2 * block.size(), width_);
      for (Index i = 0; i < all.rows; ++i) all[i][width_ - 1] = intercept_;
    }
    work(std::span(places).first(block.size()));
  }
}

Matrix DiscrepancyProblem::project(const ConstView<float>& y, Index pairs) {
  const Matrix along = projections_.left(2 * pairs);
  for (Index k = 0; k < along.rows; ++k) std::fill_n(along[k], along.columns, 0.0F);
  add_product_nt(along, {y.data(), along.rows, width_}, rows_.corner(2 * pairs, width_));
  gaps_.fill(0);
  for (Index k = 0; k < along.rows; ++k) {
    const float *source = along[k], *target = along[k] + pairs,
                factor = sign(k) * std::ssize(matched_.sources);
    for (Index i = 0; i < pairs; ++i)
      gaps_[i] += factor * (source[i] - target[i]) * (source[i] + target[i]);
  }
  return along;
}

void DiscrepancyProblem::inner_fused(const Batch& batch, std::span<const Point<float>> points,
                                     View<float> sum) {
  double total = 0;
  for_each_block(batch, [&](std::span<const Index> rows) {
    for (const Point<float>& at : points) {
      project(at.y, std::ssize(rows));
      for (std::size_t i = 0; i < rows.size(); ++i) total += at.weight * at.x[rows[i]] * gaps_[i];
    }
  });
  sum[0] += static_cast<float>(total);
}

void DiscrepancyProblem::pullback(const Batch& batch, const Point<float>& at, ConstView<float> u,
                                  Gradient<float> sum) {
  const float weight = at.weight * u[0];
  for_each_block(batch, [&](std::span<const Index> rows) {
    const Index pairs = std::ssize(rows);
    const Matrix along = project(at.y, pairs);
    for (Index i = 0; i < pairs; ++i) {
      if (sum.wants_x()) sum.x[rows[i]] += weight * gaps_[i];
      const float share = 2 * weight * std::ssize(matched_.sources) * at.x[rows[i]];
      for (Index k = 0; k < along.rows; ++k) {
        along[k][i] *= sign(k) * share;
        along[k][pairs + i] *= -sign(k) * share;
      }
    }
    if (sum.wants_y())
      add_product({sum.y.data(), along.rows, width_}, along, rows_.corner(2 * pairs, width_));
  });
}

void DiscrepancyProblem::outer(const Batch& batch, ConstView<float> z, const Point<float>& at,
                               View<float> sum_z, Gradient<float> /*sum*/) {
  sum_z[0] += static_cast<float>(at.weight * batch.size() * z[0] /
                                 std::sqrt(z[0] * z[0] + options_.smoothing));
}

void DiscrepancyProblem::add_h_gradient(ConstView<float> x, View<float> sum) {
  const auto factor = static_cast<float>(2 * options_.l2 * x.size());
  sum += factor * x;
  if (matched_.start.size() > 0) sum -= factor * matched_.start;
}

std::optional<double> DiscrepancyProblem::outer_value(const Batch& batch, ConstView<float> z,
                                                      ConstView<float> /*x*/,
                                                      ConstView<float> /*y*/) {
  return batch.size() * std::sqrt(double{z[0]} * z[0] + options_.smoothing);
}

std::optional<double> DiscrepancyProblem::h_value(ConstView<float> x) {
  Vector<double> change = x.cast<double>();
  if (matched_.start.size() > 0) change -= matched_.start.cast<double>();
  return options_.l2 * x.size() * change.squaredNorm();
}

}  // namespace nestgrad
