#pragma once

#include "nestgrad/problem/compositional.h"

namespace nestgrad {

/// The chain rule where f is the same on every row, so that one pullback serves the whole batch.
/// `room` is as large as z.
template <class T>
void chain_once(CompositionalProblem<T>& problem, const Batch& outer_batch,
                const Batch& inner_batch, const ConstView<T>& z, const Point<T>& at,
                Vector<T>& room, const Gradient<T>& sum) {
  problem.outer(outer_batch, z, at, room.setZero(), sum);
  problem.pullback(inner_batch, {T{1} / inner_batch.size(), at.x, at.y}, room, sum);
}

}  // namespace nestgrad
