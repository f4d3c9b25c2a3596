#pragma once

#include <cstddef>

#include "nestgrad/problem/bilevel.h"
#include "nestgrad/problem/compositional.h"
#include "solvers/step.h"

// Each function adds this rank's part of a weighted sum of minibatch means, one mean for each
// point.

namespace nestgrad {

/// Drops the last points if their weight is zero, and tallies the rest.
template <class P, class Oracle>
void add_means(Step& s, const Batch& batch, std::span<P> points, const Oracle& oracle) {
  while (points.size() > 1 && points.back().weight == 0) points = points.first(points.size() - 1);
  for (P& point : points) point.weight /= batch.slots;
  s.tally.oracle_calls += std::ssize(points) * batch.slots;
  if (batch.size() > 0) oracle(std::span<const P>(points));
}

// Arrays, because only they can take their length from a braced list and still be changed.
// NOLINTBEGIN(modernize-avoid-c-arrays)

template <class T, std::size_t N>
void mean_lower(Step& s, BilevelProblem<T>& problem, const Batch& batch, Point<T> (&&points)[N],
                const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.lower_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_upper(Step& s, BilevelProblem<T>& problem, const Batch& batch, Point<T> (&&points)[N],
                const Gradient<T>& sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.upper_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_curvature(Step& s, BilevelProblem<T>& problem, const Batch& batch,
                    DirectedPoint<T> (&&points)[N], const Gradient<T>& sum) {
  add_means<DirectedPoint<T>>(s, batch, points,
                              [&](auto at) { problem.lower_curvature_fused(batch, at, sum); });
}

template <class T, std::size_t N>
void mean_inner(Step& s, CompositionalProblem<T>& problem, const Batch& batch,
                Point<T> (&&points)[N], std::type_identity_t<View<T>> sum) {
  add_means<Point<T>>(s, batch, points, [&](auto at) { problem.inner_fused(batch, at, sum); });
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Rows for f, each paired with a row for g's Jacobian.
struct PairedMinibatch {
  PairedMinibatch(const std::string& name, const CompositionalLayout& layout, Index size)
      : zeta(name + "_zeta", layout.outer_rows, size, layout.chunk),
        xi(name + "_xi", layout.pullback_rows.value_or(layout.inner_rows), size, layout.chunk) {}

  Minibatch zeta;
  Minibatch xi;
};

struct PairedBatch {
  PairedBatch(Step& s, PairedMinibatch& pairs) : zeta(s.draw(pairs.zeta)), xi(s.draw(pairs.xi)) {}

  Batch zeta;
  Batch xi;
};

/// (Gx, Gy): f's own partials, plus g's transposed Jacobian times df/dz.
template <class T>
void mean_chain(Step& s, CompositionalProblem<T>& problem, const PairedBatch& pairs,
                std::type_identity_t<ConstView<T>> z, Point<T> point, const Gradient<T>& sum) {
  add_means<Point<T>>(s, pairs.zeta, {&point, 1},
                      [&](auto at) { problem.chain(pairs.zeta, pairs.xi, z, at[0], sum); });
}

}  // namespace nestgrad
