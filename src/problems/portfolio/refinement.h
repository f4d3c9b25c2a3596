#pragma once

#include "problems/portfolio/returns.h"
#include "problems/portfolio/risk.h"
#include "problems/portfolio/weight_bounds.h"

namespace nestgrad {

/// Removes the sampling noise from a solver's answer, by accelerated projected gradient steps on
/// all periods. It maximizes reward . x within the bounds, such that risk(x) <= limit. With g the
/// gradient of the risk at the extrapolated point v, a step is
///
///   x+ = P(v + eta (reward - y g)),
///
/// for the least y >= 0 with which x+ meets the limit to first order. Backtracking finds eta. CVaR
/// is smoothed, and less so with each step.
class Refinement {
 public:
  /// The bounds may have two coordinates for each asset, as `kept_and_bought` makes them. Without a
  /// reward, the risk is minimized. The table that `returns` views must outlive this object.
  Refinement(const Returns& returns, const Risk& risk, WeightBounds bounds, Vector<double> reward,
             double limit, const Vector<double>& start);

  void step();

  Vector<double> weights() const { return weights_at(x_); }
  const Vector<double>& gains() const { return gains_; }
  /// No x within the bounds and the limit has a larger reward . x. Without a reward, none has a
  /// larger negative risk. It is infinite before the first step.
  double upper_bound() const { return upper_bound_; }

 private:
  struct SmoothRisk {
    double value;
    /// The derivative with respect to each period's gain. For any gains, slopes . gains is at most
    /// their exact risk.
    Vector<double> slopes;
  };

  SmoothRisk smooth_risk(const Vector<double>& gains) const;
  Vector<double> weights_at(const Vector<double>& x) const;
  Vector<double> gains_at(const Vector<double>& x) const;
  Vector<double> gradient_for(const Vector<double>& slopes) const;
  /// Returns x+, and sets y. `room` is the most that g . (x+ - v) may be.
  Vector<double> moved(const Vector<double>& v, const Vector<double>& g, double room);

  const Returns returns_;
  const Risk risk_;
  const WeightBounds bounds_;
  const Vector<double> reward_;
  const double limit_;
  /// The weights that CVaR may give to the periods.
  WeightBounds tail_;
  Vector<double> x_, gains_, x_old_, gains_old_;
  /// The standard deviation of the first gains, which sets the scale of the smoothing.
  double spread_;
  double eta_, y_ = 1, upper_bound_ = INFINITY;
  Index steps_ = 0, steps_since_restart_ = 0;
};

}  // namespace nestgrad
