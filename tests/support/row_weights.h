#pragma once

#include <cmath>

#include "nestgrad/problem/bilevel.h"

namespace nestgrad::testing {

/// A small bilevel problem in which x has an entry for each row. g is the sum over the rows i of
/// exp(x_i) (y - i mod 5)^2 / 2, and f = (y - 1)^2 / 2. `by_slot` sets the layout's
/// `x_per_lower_row`.
class RowWeights final : public BilevelProblem<double> {
 public:
  explicit RowWeights(bool by_slot, Index rows = 5)
      : BilevelProblem({Set::free(rows), 1, rows, 0, by_slot}) {}

  void lower(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    for (Index i = 0; i < batch.size(); ++i) {
      const Index row = batch.rows[i];
      const double error = at.y[0] - row % 5, slope = at.weight * std::exp(at.x[row]) * error;
      if (sum.wants_x())
        sum.x[layout().x_per_lower_row ? batch.first_slot + i : row] += slope * error / 2;
      if (sum.wants_y()) sum.y[0] += slope;
    }
  }
  void upper(const Batch& batch, const Point<double>& at, Gradient<double> sum) override {
    if (sum.wants_y()) sum.y[0] += at.weight * batch.size() * (at.y[0] - 1);
  }
};

}  // namespace nestgrad::testing
