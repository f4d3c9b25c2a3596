#pragma once

#include "data/dataset.h"
#include "nestgrad/core/batch.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {

/// Copies the listed rows into `out` and scales them. The rows may be stored as bytes or as floats,
/// and may be sharded. `data` must not be a selection: pass `Dataset::stored()` and stored row
/// numbers instead.
void gather_from(const Dataset& data, const Index* rows, Scaling scaling, Matrix out);

/// Returns the population `rows`, marked as sharded if the data set is sharded.
inline Population drawn_from(const Dataset& data, const Population& rows) {
  return rows.sharded(data.stored().shard ? data.rows : 0);
}

}  // namespace nestgrad
