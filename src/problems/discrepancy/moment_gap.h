#pragma once

#include "data/data.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Measures the discrepancy exactly, as the spectral norm of M = sum_i x_i s_i s_i' - mean_j t_j
/// t_j'. Here s are the scaled source rows (`data.train`), and t are the scaled target rows
/// (`data.validation`). The matrix M is never formed.
class MomentGap {
 public:
  /// `data` must outlive this object.
  explicit MomentGap(const Data& data) : data_(data) {}

  struct Extreme {
    /// The spectral norm.
    double size;
    /// A unit vector u with |u' M u| = size.
    Vector<double> direction;
  };

  /// Finds the eigenvalue of M with the largest magnitude, for the weights `x`. It uses Lanczos'
  /// method in double precision, and stops at a relative residual of 1e-8, or after 300 iterations.
  Extreme extreme(const Vector<double>& x) const;
  /// Returns the standard deviation of (u . s)^2 - (u . t)^2, where s is drawn from `source_rows`
  /// and t from the target.
  double noise_along(const Vector<double>& u, const std::vector<Index>& source_rows) const;

 private:
  /// Calls `visit(row number, scaled row)` for each row of `set`.
  template <class Visit>
  void for_each_row(const Dataset& set, const Visit& visit) const;
  /// Returns M u for the weights `x`.
  Vector<double> times(const Vector<double>& x, const Vector<double>& u) const;

  const Data& data_;
};

}  // namespace nestgrad
