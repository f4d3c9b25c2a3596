#pragma once

#include "data/data.h"
#include "nestgrad/core/vector.h"

namespace nestgrad {

/// The matrix M = sum_i x_i s_i s_i' - mean_j t_j t_j', for the scaled source rows s (`data.train`)
/// and target rows t (`data.validation`). It is never formed.
class MomentGap {
 public:
  /// `data` must outlive it.
  explicit MomentGap(const Data& data) : data_(data) {}

  struct Extreme {
    /// The spectral norm.
    double size;
    /// A unit vector u with |u' M u| = size.
    Vector<double> direction;
  };

  /// By Lanczos' method in double precision, to a residual of 1e-8 of the size.
  Extreme extreme(const Vector<double>& x) const;
  /// The deviation of (u . s)^2 - (u . t)^2, for one of these source rows and a target row.
  double noise_along(const Vector<double>& u, const std::vector<Index>& source_rows) const;

 private:
  /// Calls `visit(row's number, scaled row)`.
  template <class Visit>
  void for_each_row(const Dataset& set, const Visit& visit) const;
  Vector<double> times(const Vector<double>& x, const Vector<double>& u) const;

  const Data& data_;
};

}  // namespace nestgrad
