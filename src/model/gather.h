#pragma once

#include "data/dataset.h"
#include "nestgrad/core/batch.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {

/// Scales the listed rows of a data set into `out`, however and wherever they are stored.
/// Not for a selection.
void gather_from(const Dataset& data, const Index* rows, Scaling scaling, Matrix out);

/// A population of a data set's rows, which knows whether they are sharded.
inline Population drawn_from(const Dataset& data, const Population& rows) {
  return rows.sharded(data.stored().shard ? data.rows : 0);
}

}  // namespace nestgrad
