#pragma once

#include <array>

#include "nestgrad/problem/compositional.h"
#include "problems/portfolio/returns.h"
#include "problems/portfolio/risk.h"

namespace nestgrad {

/// The oracles of the portfolio's Lagrangian. x holds the assets' weights w and, for the
/// conditional value at risk (CVaR), a threshold t. y >= 0 is the multiplier of the limit on risk.
///
///   h = -reward . w          f = y (risk(z) - limit)
///   CVaR:     g = t + (loss - t)+ / (1 - level),     risk(z) = z
///   moment:   g = |return - mean|^power,             risk(z) = z^(1 / power)
///
/// The assets' mean returns are computed exactly in advance, so z needs only one entry, even for a
/// central moment.
class PortfolioProblem final : public CompositionalProblem<double> {
 public:
  struct Definition {
    /// The mean of each column of the returns.
    Vector<double> means;
    Risk risk;
    double limit = 0;
    /// The set of the weights. If it has two coordinates for each asset, a weight is the sum of
    /// its entries in the two halves.
    Set set;
    /// These have an entry for each coordinate of the set. Without a reward, only the risk is
    /// minimized, and y is held at 1.
    Vector<double> start;
    Vector<double> reward = {};
  };

  /// The default step sizes assume returns whose standard deviations are near 1. The table that
  /// `returns` views must outlive the problem.
  PortfolioProblem(const CompactReturns& returns, const Definition& definition);

  /// Returns the assets' weights at a point that starts with the coordinates of the set.
  Vector<double> weights_in(ConstView<double> x) const;

  void initialize(View<double> x, View<double> y) override;
  void inner(const Batch& batch, const Point<double>& at, View<double> sum) override;
  void inner_fused(const Batch& batch, std::span<const Point<double>> points,
                   View<double> sum) override;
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
  bool is_split() const { return coordinates_ > assets_; }
  /// Is like `weights_in`, but allocates nothing. The view may be of `buffer`.
  ConstView<double> weights_in(ConstView<double> x, Vector<double>& buffer) const;
  /// Returns the return in one period of the portfolio with these weights.
  double gain_in(Index row, const double* weights) const;
  /// Returns risk(z) and its derivative.
  Tangent risk_at(double z) const;
  /// Returns |gap|^(power - 2) gap.
  double signed_power(double gap) const;

  CompactReturns returns_;
  Risk risk_;
  double limit_;
  Index assets_;
  /// The number of entries of x before the threshold.
  Index coordinates_;
  Vector<double> means_, start_;
  /// It is centred and scaled to a range of 1, so that the multiplier is also of order 1.
  Vector<double> reward_;
  std::array<Vector<double>, 2> buffers_;
};

}  // namespace nestgrad
