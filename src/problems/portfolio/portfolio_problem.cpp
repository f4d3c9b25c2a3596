#include "problems/portfolio/portfolio_problem.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "math/wide.h"

namespace nestgrad {

PortfolioProblem::PortfolioProblem(const CompactReturns& returns, const Definition& definition)
    : CompositionalProblem(
          {.x_set = definition.set * Set::free(definition.risk.kind == Risk::Kind::kCvar ? 1 : 0),
           .y_set = definition.reward.size() > 0 ? Set::nonnegative(1) : Set::box(1, 1, 1),
           .z_size = 1,
           .inner_rows = returns.rows(),
           .outer_rows = {},
           .outer_is_exact = true}),
      returns_(returns),
      risk_(definition.risk),
      limit_(definition.limit),
      assets_(returns.cols()),
      coordinates_(definition.set.size()),
      means_(definition.means),
      start_(definition.start),
      reward_(Vector<double>::Zero(coordinates_)),
      buffers_{Vector<double>(assets_), Vector<double>(assets_)} {
  const Vector<double>& reward = definition.reward;
  const double range = reward.size() > 0 ? reward.maxCoeff() - reward.minCoeff() : 0;
  if (range > 1e-9) reward_ = (reward.array() - reward.mean()) / range;
}

ConstView<double> PortfolioProblem::weights_in(ConstView<double> x, Vector<double>& buffer) const {
  if (!is_split()) return x.head(assets_);
  buffer = x.head(assets_) + x.segment(assets_, assets_);
  return buffer;
}

Vector<double> PortfolioProblem::weights_in(ConstView<double> x) const {
  Vector<double> buffer;
  return Vector<double>(weights_in(x, buffer));
}

void PortfolioProblem::initialize(View<double> x, View<double> y) {
  x.head(coordinates_) = start_;
  y[0] = 1;
  if (!is_cvar()) return;
  const Vector<double> weights = weights_in(x);
  Vector<double> gains(returns_.rows());
  for (Index row = 0; row < gains.size(); ++row) gains[row] = gain_in(row, weights.data());
  // The threshold starts just off a row's loss. Exactly at that kink, rounding would decide whether
  // the row is in the tail.
  x[coordinates_] = risk_.threshold(gains) + 1e-6;
}

/// The partial sums fix the order of the additions for any width of vector register.
double PortfolioProblem::gain_in(Index row, const double* weights) const {
  return with_widest_instructions([returns = returns_.row(row).data(), weights, count = assets_] {
    constexpr Index kSums = 16;
    std::array<double, kSums> sums{};
    Index i = 0;
    for (; i + kSums <= count; i += kSums) {
      for (Index k = 0; k < kSums; ++k) sums[k] += returns[i + k] * weights[i + k];
    }
    double total = i == 0 ? 0 : std::accumulate(sums.begin(), sums.end(), 0.0);
    for (; i < count; ++i) total += returns[i] * weights[i];
    return total;
  });
}

double PortfolioProblem::signed_power(double gap) const {
  const double power = risk_.power();
  if (power == 2) return gap;
  return power == 4 ? gap * gap * gap : std::pow(std::abs(gap), power - 2) * gap;
}

void PortfolioProblem::inner(const Batch& batch, const Point<double>& at, View<double> sum) {
  inner_fused(batch, {&at, 1}, sum);
}

/// Two points at a time share each row, because reading it takes most of the time.
void PortfolioProblem::inner_fused(const Batch& batch, std::span<const Point<double>> points,
                                   View<double> sum) {
  for (std::size_t first = 0; first < points.size(); first += 2) {
    const auto pass = points.subspan(first, std::min<std::size_t>(2, points.size() - first));
    // The threshold t for CVaR, and otherwise the mean return.
    std::array<double, 2> centres{};
    std::array<const double*, 2> weights{};
    for (std::size_t p = 0; p < pass.size(); ++p) {
      const ConstView<double> own = weights_in(pass[p].x, buffers_.at(p));
      weights.at(p) = own.data();
      centres.at(p) = is_cvar() ? pass[p].x[coordinates_] : means_.dot(own);
    }
    for (const Index row : batch.rows) {
      for (std::size_t p = 0; p < pass.size(); ++p) {
        const double gain = gain_in(row, weights.at(p)), centre = centres.at(p);
        sum[0] +=
            pass[p].weight * (is_cvar() ? centre + std::max(-gain - centre, 0.0) / (1 - risk_.level)
                                        : signed_power(gain - centre) * (gain - centre));
      }
    }
  }
}

void PortfolioProblem::pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                                Gradient<double> sum) {
  if (!sum.wants_x()) return;
  const ConstView<double> weights = weights_in(at.x, buffers_[0]);
  const double mean = means_.dot(weights), weight = at.weight * u[0];
  View<double> of_weights =
      is_split() ? View<double>(buffers_[1].setZero()) : View<double>(sum.x.head(assets_));
  double total = 0;
  for (const Index row : batch.rows) {
    const double gain = gain_in(row, weights.data());
    if (is_cvar() && -gain <= at.x[coordinates_]) continue;
    const double slope =
        is_cvar() ? -1 / (1 - risk_.level) : risk_.power() * signed_power(gain - mean);
    wide(of_weights) += weight * slope * returns_.row(row).transpose().cast<double>();
    total += slope;
  }
  if (is_cvar()) {
    sum.x[coordinates_] += weight * (batch.size() + total);
  } else {
    of_weights -= weight * total * means_;
  }
  if (is_split()) sum.x.head(coordinates_) += of_weights.replicate<2, 1>();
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
  sum.head(coordinates_) -= reward_;
}

std::optional<double> PortfolioProblem::outer_value(const Batch& batch, ConstView<double> z,
                                                    ConstView<double> /*x*/, ConstView<double> y) {
  return batch.size() * y[0] * (risk_at(z[0]).value - limit_);
}

std::optional<double> PortfolioProblem::h_value(ConstView<double> x) {
  return -reward_.dot(x.head(coordinates_));
}

}  // namespace nestgrad
