#pragma once

#include "nestgrad/core/vector.h"

namespace nestgrad {

/// Minimizes |A w - b|^2 + sum w_j^2 / ease_j over the simplex. An `ease` of 0 holds that weight at
/// 0, and at least one must be positive. The cost grows with the rows of A, which may be none, and
/// only linearly with its columns.
Vector<double> ridge_on_simplex(const Eigen::MatrixXd& a, const Vector<double>& b,
                                const Vector<double>& ease);

}  // namespace nestgrad
