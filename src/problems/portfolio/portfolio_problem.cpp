#include "problems/portfolio/portfolio_problem.h"

#include <cmath>

namespace nestgrad {

Vector<double> cautious_weights(const Returns& returns) {
  const Eigen::ArrayXd variances =
      (returns.rowwise() - returns.colwise().mean()).colwise().squaredNorm();
  const Eigen::ArrayXd weights = 1 / (variances + 1e-9 * variances.mean());
  return weights / weights.sum();
}

PortfolioProblem::PortfolioProblem(const Returns& returns, const Risk& risk, double limit,
                                   Goal goal)
    : CompositionalProblem(
          {.x_set =
               Set::simplex(returns.cols()) * Set::free(risk.kind == Risk::Kind::kCvar ? 1 : 0),
           .y_set = goal == Goal::kBestReturn ? Set::nonnegative(1) : Set::box(1, 1, 1),
           .z_size = 1,
           .inner_rows = returns.rows(),
           .outer_rows = {},
           .outer_is_exact = true}),
      returns_(returns),
      risk_(risk),
      limit_(limit),
      assets_(returns.cols()),
      means_(returns.colwise().mean()),
      reward_(Vector<double>::Zero(assets_)) {
  const double range = means_.maxCoeff() - means_.minCoeff();
  if (goal == Goal::kBestReturn && range > 1e-9) reward_ = (means_.array() - means_.mean()) / range;
}

void PortfolioProblem::initialize(View<double> x, View<double> y) {
  x.head(assets_) = cautious_weights(returns_);
  // The threshold starts just off a row's loss. Exactly at that kink, rounding would decide whether
  // the row is in the tail.
  if (is_cvar()) x[assets_] = risk_.threshold(returns_ * x.head(assets_)) + 1e-6;
  y[0] = 1;
}

double PortfolioProblem::signed_power(double gap) const {
  const double power = risk_.power();
  if (power == 2) return gap;
  return power == 4 ? gap * gap * gap : std::pow(std::abs(gap), power - 2) * gap;
}

void PortfolioProblem::inner(const Batch& batch, const Point<double>& at, View<double> sum) {
  const auto w = at.x.head(assets_);
  const double mean = means_.dot(w), t = is_cvar() ? at.x[assets_] : 0;
  for (const Index row : batch.rows) {
    const double gain = returns_.row(row).dot(w);
    sum[0] += at.weight * (is_cvar() ? t + std::max(-gain - t, 0.0) / (1 - risk_.level)
                                     : signed_power(gain - mean) * (gain - mean));
  }
}

void PortfolioProblem::pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                                Gradient<double> sum) {
  if (!sum.wants_x()) return;
  const auto w = at.x.head(assets_);
  const double mean = means_.dot(w), weight = at.weight * u[0];
  double total = 0;
  for (const Index row : batch.rows) {
    const double gain = returns_.row(row).dot(w);
    if (is_cvar() && -gain <= at.x[assets_]) continue;
    const double slope =
        is_cvar() ? -1 / (1 - risk_.level) : risk_.power() * signed_power(gain - mean);
    sum.x.head(assets_) += weight * slope * returns_.row(row).transpose();
    total += slope;
  }
  if (is_cvar()) {
    sum.x[assets_] += weight * (batch.size() + total);
  } else {
    sum.x -= weight * total * means_;
  }
}

/// Well below the limit, the root is replaced by its tangent. That does not change the answer, and
/// it keeps the slope finite when a noisy z is zero or negative.
PortfolioProblem::Tangent PortfolioProblem::risk_at(double z) const {
  if (is_cvar()) return {z, 1};
  const double power = risk_.power();
  const double tangent_point = std::max(z, std::pow(std::max(0.7 * limit_, 1e-3), power));
  const double root = std::pow(tangent_point, 1 / power), slope = root / (power * tangent_point);
  return {root + slope * (z - tangent_point), slope};
}

void PortfolioProblem::outer(const Batch& batch, ConstView<double> z, const Point<double>& at,
                             View<double> sum_z, Gradient<double> sum) {
  const Tangent risk = risk_at(z[0]);
  sum_z[0] += at.weight * batch.size() * at.y[0] * risk.slope;
  if (sum.wants_y()) sum.y[0] += at.weight * batch.size() * (risk.value - limit_);
}

void PortfolioProblem::add_h_gradient(ConstView<double> /*x*/, View<double> sum) {
  sum.head(assets_) -= reward_;
}

std::optional<double> PortfolioProblem::outer_value(const Batch& batch, ConstView<double> z,
                                                    ConstView<double> /*x*/, ConstView<double> y) {
  return batch.size() * y[0] * (risk_at(z[0]).value - limit_);
}

std::optional<double> PortfolioProblem::h_value(ConstView<double> x) {
  return -reward_.dot(x.head(assets_));
}

}  // namespace nestgrad
