#pragma once

#include "data/data.h"
#include "nestgrad/core/vector.h"
#include "problems/discrepancy/coordinates.h"

namespace nestgrad {

/// Measures the discrepancy exactly, as the spectral norm of M = sum_i x_i s_i s_i' - mean_j t_j
/// t_j'. Here s are the source rows (`data.train`), and t are some of the target rows
/// (`data.validation`), both in the given coordinates. The matrix M is never formed.
class MomentGap {
 public:
  /// `targets` must be in ascending order. All three arguments must outlive this object.
  MomentGap(const Data& data, const Coordinates& coordinates, std::span<const Index> targets)
      : data_(data), coordinates_(coordinates), targets_(targets) {}

  struct Extreme {
    /// The spectral norm.
    double size;
    /// A unit vector u with u' M u = sign * size.
    Vector<double> direction;
    double sign;
  };

  /// Finds the eigenvalue of M with the largest magnitude, for the weights `x`. It uses Lanczos'
  /// method in double precision, and stops at a relative residual of 1e-8, or after 300 iterations.
  Extreme extreme(const Vector<double>& x) const;
  /// Returns the standard deviation of (u . s)^2 - (u . t)^2, where s is drawn from `source_rows`
  /// and t from the target.
  double noise_along(const Vector<double>& u, const std::vector<Index>& source_rows) const;
  /// Returns the variance of `first.size - second.size` over samples of the target, to first order.
  double variance_of_difference(const Extreme& first, const Extreme& second) const;

  /// The discrepancy that sampling alone leaves: its root mean square, and a size that it exceeds
  /// about once in forty times.
  struct Chance {
    double typical;
    double rare;
  };
  /// Simulates a target and a source with the weights `x` that come from one population.
  Chance by_chance(const Vector<double>& x) const;

 private:
  /// Calls `visit(row number, row in the coordinates)` for each row of the source, or for each of
  /// the chosen rows of the target.
  template <class Visit>
  void for_each_row(const Dataset& set, const Visit& visit) const;
  /// Returns (u . row)^2 for the listed rows of one of the two sets.
  Eigen::ArrayXd squares_along(const Vector<double>& u, const Dataset& set,
                               std::span<const Index> rows) const;
  /// Returns M u for the weights `x`.
  Vector<double> times(const Vector<double>& x, const Vector<double>& u) const;

  const Data& data_;
  const Coordinates& coordinates_;
  std::span<const Index> targets_;
};

}  // namespace nestgrad
