#pragma once

#include "data/dataset.h"
#include "nn/kernels.h"

namespace nestgrad {

/// Scales the listed rows of a data set into `out`, however they are stored.
inline void gather_from(const Dataset& data, const Index* rows, Scaling scaling, Matrix out) {
  if (data.bytes.empty()) return gather_rows(data.numbers.data(), rows, scaling, out);
  gather_rows(data.bytes.data(), rows, scaling, out);
}

}  // namespace nestgrad
