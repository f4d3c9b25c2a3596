#pragma once

#include <cstddef>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/step/step_context.h"

// Each function adds this rank's part of a weighted sum of minibatch means, one mean for each
// point.

namespace nestgrad {

/// Drops the last points if their weight is zero, and tallies the rest. A minibatch that has
/// several `blocks` has a mean for each.
template <class P, class Oracle>
void add_means(StepContext& s, const Batch& batch, std::span<P> points, const Oracle& oracle,
               Index blocks = 0) {
  while (points.size() > 1 && points.back().weight == 0) points = points.first(points.size() - 1);
  const Index rows_in_mean = batch.slots / std::max<Index>(blocks, 1);
  for (P& point : points) point.weight /= rows_in_mean;
  s.counts.oracle_calls += std::ssize(points) * batch.slots;
  if (batch.size() > 0) oracle(std::span<const P>(points));
}

/// As add_means, calling `oracle(points, first, count, offset)` for the slots of each block on this
/// rank, with the block's offset in z. A z without blocks counts as one.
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

// Arrays, because only they can take their length from a braced list and still be changed.
// NOLINTBEGIN(modernize-avoid-c-arrays)

template <class T, std::size_t N>
void mean_lower(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                Point<T> (&&points)[N], const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.lower_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_upper(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                Point<T> (&&points)[N], const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.upper_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_curvature(StepContext& s, BilevelProblem<T>& problem, const Batch& batch,
                    DirectedPoint<T> (&&points)[N], const Gradient<T>& sum) {
  add_means<DirectedPoint<T>>(s, batch, points,
                              [&](auto at) { problem.lower_curvature_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_inner(StepContext& s, CompositionalProblem<T>& problem, const Batch& batch,
                Point<T> (&&points)[N], std::type_identity_t<View<T>> sum) {
  const CompositionalLayout& layout = problem.layout();
  add_block_means<T>(
      s, layout, batch, points, [&](auto at, Index first, Index count, Index offset) {
        problem.inner_fused(batch.slice(first, count), at, sum.segment(offset, layout.z_size));
      });
}

// NOLINTEND(modernize-avoid-c-arrays)

/// If z has blocks, it has `size` rows for each.
inline Sampler sampler_for(const CompositionalLayout& layout, std::string name,
                           const Population& rows, Index size) {
  if (layout.blocks == 0) return {std::move(name), rows, size, layout.chunk};
  Sampler sampler(std::move(name), rows, layout.blocks * size, size);
  sampler.chunk_per_stratum = true;
  return sampler;
}

/// Rows for f, each paired with a row for g's Jacobian.
struct PairedSampler {
  PairedSampler(const std::string& name, const CompositionalLayout& layout, Index size)
      : zeta(sampler_for(layout, name + "_zeta", layout.outer_rows, size)),
        xi(sampler_for(layout, name + "_xi", layout.pullback_rows.value_or(layout.inner_rows),
                       size)) {}

  Sampler zeta;
  Sampler xi;
};

struct PairedBatch {
  /// For f alone.
  explicit PairedBatch(const Batch& outer) : zeta(outer) {}
  /// The side that has rows leads, since they may decide which rank takes a slot.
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

/// (Gx, Gy): f's own partials, plus g's transposed Jacobian times df/dz.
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

/// Gy alone, where g does not depend on y. df/dz goes to `unused`.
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
