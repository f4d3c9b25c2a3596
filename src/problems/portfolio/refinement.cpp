#include "problems/portfolio/refinement.h"

#include <cmath>
#include <utility>

namespace nestgrad {

Refinement::Refinement(const Returns& returns, const Risk& risk, WeightBounds bounds,
                       Vector<double> reward, double limit, const Vector<double>& start)
    : returns_(returns),
      risk_(risk),
      bounds_(std::move(bounds)),
      reward_(std::move(reward)),
      limit_(limit),
      tail_(returns.rows()),
      x_(bounds_.nearest(start)),
      gains_(gains_at(x_)),
      x_old_(x_),
      gains_old_(gains_),
      spread_(Risk{Risk::Kind::kDeviation}(gains_)),
      eta_(1 / spread_) {
  tail_.upper.setConstant(std::min(1.0, 1 / ((1 - risk.level) * returns.rows())));
}

Vector<double> Refinement::weights_at(const Vector<double>& x) const {
  return x.reshaped(returns_.cols(), x.size() / returns_.cols()).rowwise().sum();
}

/// A portfolio of many assets holds few of them, and then most of the table need not be read.
Vector<double> Refinement::gains_at(const Vector<double>& x) const {
  const Vector<double> weights = weights_at(x);
  std::vector<Index> held;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) held.push_back(i);
  }
  if (8 * std::ssize(held) > weights.size()) return returns_ * weights;
  Vector<double> gains = Vector<double>::Zero(returns_.rows());
  for (Index row = 0; row < gains.size(); ++row) {
    for (const Index i : held) gains[row] += returns_(row, i) * weights[i];
  }
  return gains;
}

Vector<double> Refinement::gradient_for(const Vector<double>& slopes) const {
  Vector<double> gradient = Vector<double>::Zero(returns_.cols());
  if (risk_.kind != Risk::Kind::kCvar) gradient = returns_.transpose() * slopes;
  for (Index row = 0; risk_.kind == Risk::Kind::kCvar && row < slopes.size(); ++row) {
    if (slopes[row] != 0) gradient += slopes[row] * returns_.row(row).transpose();
  }
  return gradient.replicate(x_.size() / returns_.cols(), 1);
}

Refinement::SmoothRisk Refinement::smooth_risk(const Vector<double>& gains) const {
  if (risk_.kind != Risk::Kind::kCvar) {
    const double value = risk_(gains);
    if (value == 0) return {0, Vector<double>::Zero(gains.size())};
    Eigen::ArrayXd slopes = (gains.array() - gains.mean()) / value;
    if (risk_.power() != 2) slopes *= slopes.abs().pow(risk_.power() - 2);
    return {value, (slopes - slopes.mean()) / gains.size()};
  }
  // CVaR is the largest q . losses over the weights q of the tail. Subtracting a multiple of |q|^2
  // lets a period enter the tail gradually, over losses of this width.
  const double width = spread_ / (10 + steps_), most = tail_.upper[0];
  const Vector<double> q =
      tail_.nearest((-gains.array() - risk_.threshold(gains)) * (most / width));
  return {-q.dot(gains) + width / 2 * (1 - q.squaredNorm() / most), -q};
}

Vector<double> Refinement::moved(const Vector<double>& v, const Vector<double>& g, double room) {
  if (reward_.size() == 0) return bounds_.nearest(v - eta_ * g);
  const auto with = [&](double y) { return bounds_.nearest(v + eta_ * (reward_ - y * g)); };
  const auto excess = [&](double y) { return g.dot(with(y) - v) - room; };
  // The excess falls as y grows. The search is the Illinois variant of regula falsi.
  constexpr double kLargestMultiplier = 1e6;
  double low = 0, high = y_ > 0 ? y_ : 1, at_low = excess(low), at_high = excess(high);
  if (at_low <= 0) return with(y_ = 0);
  while (at_high > 0 && high < kLargestMultiplier) {
    low = std::exchange(high, 2 * high);
    at_low = std::exchange(at_high, excess(high));
  }
  y_ = high;
  for (int round = 0, side = 0; round < 40 && at_high < 0; ++round) {
    y_ = (low * at_high - high * at_low) / (at_high - at_low);
    const double at = excess(y_);
    if (std::abs(at) <= 1e-11 * spread_) break;
    const int new_side = at > 0 ? 1 : -1;
    if (new_side == std::exchange(side, new_side)) (at > 0 ? at_high : at_low) /= 2;
    (at > 0 ? low : high) = y_;
    (at > 0 ? at_low : at_high) = at;
  }
  return with(y_);
}

void Refinement::step() {
  const double momentum = steps_since_restart_ / (steps_since_restart_ + 3.0);
  const Vector<double> v = x_ + momentum * (x_ - x_old_);
  const SmoothRisk at_v = smooth_risk(gains_ + momentum * (gains_ - gains_old_));
  const Vector<double> g = gradient_for(at_v.slopes);
  x_old_ = x_;
  gains_old_ = gains_;
  constexpr int kMostHalvings = 30;
  for (int halving = 0; halving < kMostHalvings; ++halving, eta_ /= 2) {
    x_ = moved(v, g, limit_ - at_v.value);
    gains_ = gains_at(x_);
    const double bend = smooth_risk(gains_).value - at_v.value - g.dot(x_ - v);
    if (y_ * (bend - 1e-12 * spread_) <= (x_ - v).squaredNorm() / (2 * eta_)) break;
  }
  eta_ = std::min(1.1 * eta_, 100 / spread_);
  ++steps_;
  // The momentum starts anew once it points against the step.
  steps_since_restart_ = (v - x_).dot(x_ - x_old_) > 0 ? 0 : steps_since_restart_ + 1;

  // Since g . x <= risk(x) everywhere, the Lagrangian with g in the risk's place bounds the
  // optimum.
  const Vector<double> net = reward_.size() > 0 ? Vector<double>(reward_ - y_ * g) : -g;
  const double slack = reward_.size() > 0 ? y_ * limit_ : 0;
  upper_bound_ = std::min(upper_bound_, net.dot(bounds_.best_for(net)) + slack);
}

}  // namespace nestgrad
