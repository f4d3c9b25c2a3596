#pragma once

#include <optional>
#include <span>

#include "nestgrad/core/batch.h"
#include "nestgrad/core/metric.h"
#include "nestgrad/core/set.h"
#include "nestgrad/problem/oracle.h"

namespace nestgrad {

struct BilevelLayout {
  Set x_set = {};
  Index y_size = 0;
  Population lower_rows = {};
  Population upper_rows = {};
  /// x has an entry for each lower row, g on a row depends on that entry alone, and f not on x.
  /// Derivatives in x are then summed by slot: `sum.x[batch.first_slot + i]` for `batch.rows[i]`.
  /// A step then need not go over all rows, and an oracle must read x at its lower rows alone.
  bool x_per_lower_row = false;
  /// Whether `lower_curvature` is implemented.
  bool has_curvature = false;
  /// Ranks take whole chunks of this many slots, within which rows may affect each other.
  Index chunk = 1;
};

/// min over x in X of E f(x, y*(x); upper row),  y*(x) = argmin over y of E g(x, y; lower row).
/// A regulariser is part of every row's f or g. See oracle.h for what the oracles must do.
template <class T>
class BilevelProblem {
 public:
  explicit BilevelProblem(BilevelLayout layout);
  virtual ~BilevelProblem() = default;

  const BilevelLayout& layout() const { return layout_; }

  /// Sets the starting point. Both vectors are zero on entry.
  virtual void initialize(View<T> x, View<T> y);

  /// The gradient of g.
  virtual void lower(const Batch& batch, const Point<T>& at, Gradient<T> sum) = 0;
  /// The gradient of f.
  virtual void upper(const Batch& batch, const Point<T>& at, Gradient<T> sum) = 0;
  /// The gradient of <grad_y g, v>: Hv in y and Jv in x.
  virtual void lower_curvature(const Batch& batch, const DirectedPoint<T>& at, Gradient<T> sum);

  /// The same at several points. Override these where the points can share work.
  virtual void lower_fused(const Batch& batch, std::span<const Point<T>> points, Gradient<T> sum);
  virtual void upper_fused(const Batch& batch, std::span<const Point<T>> points, Gradient<T> sum);
  virtual void lower_curvature_fused(const Batch& batch, std::span<const DirectedPoint<T>> points,
                                     Gradient<T> sum);

  /// The sums of g and of f over a batch. Only the derivative check needs them.
  virtual std::optional<double> lower_value(const Batch& batch, ConstView<T> x, ConstView<T> y);
  virtual std::optional<double> upper_value(const Batch& batch, ConstView<T> x, ConstView<T> y);

  /// Figures for metrics.csv and the report, on rank 0 alone. `tune` lowers the one named "loss".
  virtual Metrics evaluate(ConstView<T> x, ConstView<T> y);

 private:
  BilevelLayout layout_;
};

extern template class BilevelProblem<float>;
extern template class BilevelProblem<double>;

}  // namespace nestgrad
