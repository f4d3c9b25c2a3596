#pragma once

#include <array>
#include <cstddef>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/step/step_context.h"

// These functions are how a solver calls a problem's oracles, inside `all_reduce_mean`. Each takes
// this rank's part of a minibatch and some weighted points. It adds this rank's contribution to
//
//   the sum over the points of:  weight * (the mean of the oracle over the whole minibatch)
//
// and counts the oracle calls.

namespace nestgrad {

/// The single point (x, y), as a list of points.
template <class T>
std::array<Point<T>, 1> at_point(const Vector<T>& x, const Vector<T>& y,
                                 std::type_identity_t<T> weight = 1) {
  return {{{weight, x, y}}};
}

/// The same points with opposite weights, for a quantity that is subtracted.
template <class T, std::size_t N>
std::array<Point<T>, N> negated(std::array<Point<T>, N> points) {
  for (Point<T>& point : points) point.weight = -point.weight;
  return points;
}

/// Calls `oracle(points)` with the weights divided by the minibatch's size, so that its sums become
/// means. Points of weight zero at the end of the list are dropped, which is why a step without
/// momentum does not pay for the old point. A minibatch of several `blocks` has a mean for each.
template <class P, class Oracle>
void add_means(StepContext& s, const Batch& batch, std::span<P> points, const Oracle& oracle,
               Index blocks = 0) {
  while (points.size() > 1 && points.back().weight == 0) points = points.first(points.size() - 1);
  const Index rows_in_mean = batch.slots / std::max<Index>(blocks, 1);
  for (P& point : points) point.weight /= rows_in_mean;
  s.counts.oracle_calls += std::ssize(points) * batch.slots;
  if (batch.size() > 0) oracle(std::span<const P>(points));
}

/// Like add_means, but calls `oracle(points, first, count, offset)` once for each of this rank's
/// blocks of z. `first` and `count` select the block's rows of the batch, and `offset` is where the
/// block starts in this rank's z. A z without blocks is treated as one block.
template <class T, class Oracle>
void add_block_means(StepContext& s, const CompositionalLayout& layout, const Batch& batch,
                     std::span<Point<T>> points, const Oracle& oracle) {
  const Index count = layout.blocks > 0 ? batch.slots / layout.blocks : batch.size();
  const auto each_block = [&](std::span<const Point<T>> at) {
    const Index first_block =
        layout.blocks > 0 ? batch.first_slot / count - s.share(layout.blocks).first : 0;
    for (Index k = 0; k * count < batch.size(); ++k)
      oracle(at, k * count, count, (first_block + k) * layout.z_size);
  };
  add_means(s, batch, points, each_block, layout.blocks);
}

/// Adds the gradient of a bilevel problem's lower objective g.
template <class T, std::size_t N>
void mean_lower(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                std::array<Point<T>, N> points, const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.lower_fused(batch, at, sum); });
}

/// Adds the gradient of a bilevel problem's upper objective f.
template <class T, std::size_t N>
void mean_upper(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                std::array<Point<T>, N> points, const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.upper_fused(batch, at, sum); });
}

/// Adds the exact products of g's second derivatives with v: Jv to `sum.x`, and Hv to `sum.y`.
template <class T, std::size_t N>
void mean_curvature(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                    std::array<DirectedPoint<T>, N> points, const Gradient<T>& sum) {
  add_means<DirectedPoint<T>>(s, batch, points,
                              [&](auto at) { problem.lower_curvature_fused(batch, at, sum); });
}

/// Adds the value of a compositional problem's inner function g.
template <class T, std::size_t N>
void mean_inner(StepContext& s, CompositionalProblem<T>& problem, const Batch& batch,
                std::array<Point<T>, N> points, std::type_identity_t<View<T>> sum) {
  const CompositionalLayout& layout = problem.layout();
  add_block_means<T>(
      s, layout, batch, points, [&](auto at, Index first, Index count, Index offset) {
        problem.inner_fused(batch.slice(first, count), at, sum.segment(offset, layout.z_size));
      });
}

/// A sampler of `size` rows for a compositional problem, or of `size` rows for each block of z.
inline Sampler sampler_for(const CompositionalLayout& layout, std::string name,
                           const Population& rows, Index size) {
  if (layout.blocks == 0) return {std::move(name), rows, size, layout.chunk};
  Sampler sampler(std::move(name), rows, layout.blocks * size, size);
  sampler.chunk_per_stratum = true;
  return sampler;
}

/// Samples pairs of rows for the chain rule: zeta for f, and xi for the Jacobian of g.
struct PairedSampler {
  PairedSampler(const std::string& name, const CompositionalLayout& layout, Index size)
      : zeta(sampler_for(layout, name + "_zeta", layout.outer_rows, size)),
        xi(sampler_for(layout, name + "_xi", layout.pullback_rows.value_or(layout.inner_rows),
                       size)) {}

  Sampler zeta;
  Sampler xi;
};

/// This rank's part of a minibatch of such pairs.
struct PairedBatch {
  /// A batch without rows for the Jacobian, on which only f can be evaluated.
  explicit PairedBatch(const Batch& outer) : zeta(outer) {}
  /// Draws both sides. With sharded data a row decides which rank takes its slot, so zeta is drawn
  /// first only if f has rows, and the other side then takes the same slots.
  PairedBatch(StepContext& s, PairedSampler& pairs) {
    if (pairs.zeta.population.empty()) {
      xi = s.draw(pairs.xi);
      zeta = s.draw_beside(xi, pairs.zeta);
    } else {
      zeta = s.draw(pairs.zeta);
      xi = s.draw_beside(zeta, pairs.xi);
    }
  }

  Batch zeta;
  Batch xi;
};

/// Adds (Gx, Gy) at z: f's own partial derivatives, plus g's transposed Jacobian times df/dz.
template <class T>
void mean_chain(StepContext& s, CompositionalProblem<T>& problem, const PairedBatch& pairs,
                std::type_identity_t<ConstView<T>> z, Point<T> point, const Gradient<T>& sum) {
  const CompositionalLayout& layout = problem.layout();
  add_block_means<T>(s, layout, pairs.zeta, {&point, 1},
                     [&](auto at, Index first, Index count, Index offset) {
                       problem.chain(pairs.zeta.slice(first, count), pairs.xi.slice(first, count),
                                     z.segment(offset, layout.z_size), at[0], sum);
                     });
}

/// Adds Gy alone, for a problem whose g does not depend on y. The oracle always computes df/dz as
/// well, and adds it to `unused`.
template <class T>
void mean_dual(StepContext& s, CompositionalProblem<T>& problem, const Batch& batch,
               std::type_identity_t<ConstView<T>> z, Point<T> point,
               std::type_identity_t<View<T>> unused, std::type_identity_t<View<T>> sum) {
  const CompositionalLayout& layout = problem.layout();
  add_block_means<T>(s, layout, batch, {&point, 1},
                     [&](auto at, Index first, Index count, Index offset) {
                       problem.outer(batch.slice(first, count), z.segment(offset, layout.z_size),
                                     at[0], unused, {.y = sum});
                     });
}

}  // namespace nestgrad
