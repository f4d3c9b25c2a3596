#pragma once

#include "nestgrad/problem/compositional.h"
#include "problems/portfolio/returns.h"
#include "problems/portfolio/risk.h"

namespace nestgrad {

/// Weights in inverse proportion to the assets' variances: a cheap guess at low risk.
Vector<double> cautious_weights(const Returns& returns);

/// x is the assets' weights w, and for CVaR its threshold t. y >= 0 is the limit's multiplier.
///
///   h = -reward . w          f = y (risk(z) - limit)
///   CVaR:     g = t + (loss - t)+ / (1 - level),     risk(z) = z
///   moment:   g = |return - mean|^power,             risk(z) = z^(1 / power)
///
/// The assets' means are known exactly, so a central moment needs one entry of z.
class PortfolioProblem final : public CompositionalProblem<double> {
 public:
  enum class Goal {
    kBestReturn,
    /// y is held at 1, and there is no reward.
    kLowestRisk,
  };

  /// The step sizes suit returns whose deviations are near 1. Their table must outlive it.
  PortfolioProblem(const Returns& returns, const Risk& risk, double limit, Goal goal);

  void initialize(View<double> x, View<double> y) override;
  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override;
  void outer(const Batch& batch, ConstView<double> z, const Point<double>& at, View<double> sum_z,
             Gradient<double> sum) override;
  void pullback(const Batch& batch, const Point<double>& at, ConstView<double> u,
                Gradient<double> sum) override;
  void add_h_gradient(ConstView<double> x, View<double> sum) override;

  std::optional<double> outer_value(const Batch& batch, ConstView<double> z, ConstView<double> x,
                                    ConstView<double> y) override;
  std::optional<double> h_value(ConstView<double> x) override;

 private:
  struct Tangent {
    double value;
    double slope;
  };

  bool is_cvar() const { return risk_.kind == Risk::Kind::kCvar; }
  Tangent risk_at(double z) const;
  /// |gap|^(power - 2) gap
  double signed_power(double gap) const;

  Returns returns_;
  Risk risk_;
  double limit_;
  Index assets_;
  Vector<double> means_;
  /// The means, scaled to a range of 1 so that the multiplier is of that size.
  Vector<double> reward_;
};

}  // namespace nestgrad
