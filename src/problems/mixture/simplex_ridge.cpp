#include "problems/mixture/simplex_ridge.h"

#include <Eigen/Cholesky>

namespace nestgrad {

/// Takes damped Newton steps on the dual. With multipliers v = (u, t) for the rows of A and for the
/// sum of the weights, and c_j = (b - a_j, 1), the weights are w_j = ease_j max(c_j . v, 0) at the
/// minimum of
///
///   |u|^2 / 2 - t + sum ease_j max(c_j . v, 0)^2 / 2
Vector<double> ridge_on_simplex(const Eigen::MatrixXd& a, const Vector<double>& b,
                                const Vector<double>& ease) {
  constexpr int kMostSteps = 200;
  const Index rank = a.rows();
  Eigen::MatrixXd c = Eigen::MatrixXd::Ones(a.cols(), rank + 1);
  c.leftCols(rank) = ((-a).colwise() + b).transpose();
  const auto weights_at = [&](const Vector<double>& v) -> Vector<double> {
    return (c * v).cwiseMax(0).cwiseProduct(ease);
  };
  const auto value_at = [&](const Vector<double>& v) {
    return (v.head(rank).squaredNorm() + weights_at(v).dot(c * v)) / 2 - v[rank];
  };

  Vector<double> v = Vector<double>::Unit(rank + 1, rank) / ease.sum();
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector<double> weights = weights_at(v);
    Vector<double> gradient = c.transpose() * weights;
    gradient.head(rank) += v.head(rank);
    gradient[rank] -= 1;
    const Vector<double> active = (weights.array() > 0).select(ease, 0);
    Eigen::MatrixXd hessian = c.transpose() * active.asDiagonal() * c;
    hessian.diagonal().head(rank).array() += 1;
    // Without this, the Hessian is singular while no weight is positive.
    hessian(rank, rank) += 1e-9 * ease.sum();
    Vector<double> move = hessian.ldlt().solve(gradient);
    const double value = value_at(v);
    if (gradient.dot(move) < 1e-13 * std::abs(value)) break;
    while (value_at(v - move) > value - 1e-4 * gradient.dot(move)) move /= 2;
    v -= move;
  }
  const Vector<double> weights = weights_at(v);
  return weights / weights.sum();
}

}  // namespace nestgrad
