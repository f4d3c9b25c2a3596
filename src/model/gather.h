#pragma once

#include "data/dataset.h"
#include "model/input_batch.h"
#include "nestgrad/core/batch.h"
#include "nn/cpu/kernels/elementwise.h"

namespace nestgrad {

/// Copies the listed rows into `out` and scales them. The rows may be stored as bytes or as floats,
/// and may be sharded. `data` must not be a selection: pass `Dataset::stored()` and stored row
/// numbers instead.
void gather_from(const Dataset& data, const Index* rows, Scaling scaling, Matrix out);

/// Tells external rows that these of them will soon be needed. It skips rows that `data` lacks.
void announce(const Dataset& data, const InputBatch& batch);
/// Returns the population `rows`, which announces its minibatches if the data set is external.
Population read_ahead(const Dataset& data, const Population& rows);
/// Does the same, and marks the population as sharded if the data set is sharded.
Population drawn_from(const Dataset& data, const Population& rows);

}  // namespace nestgrad
