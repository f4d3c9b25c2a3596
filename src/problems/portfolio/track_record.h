#pragma once

#include <array>
#include <string>
#include <vector>

#include "problems/findings.h"
#include "problems/portfolio/periods.h"
#include "problems/portfolio/risk.h"

namespace nestgrad {

/// Returns what the weights gain in each period. An asset gains nothing where it has no return.
Vector<double> gains_of(const Returns& returns, const Vector<double>& weights);

/// What the portfolio and its two baselines gained in periods to which they were not fitted.
class TrackRecord {
 public:
  enum Rule { kPortfolio, kEqual, kSafest };
  static constexpr std::array kRuleNames{"portfolio", "equal_weights", "lowest_risk"};
  using Holdings = std::array<Vector<double>, kRuleNames.size()>;

  /// `name` starts the names of the metrics and of the file, and `place` says in words which
  /// periods these are. `whole` is the return that doubles the wealth, 1 or 100.
  TrackRecord(std::string name, std::string place, const Risk& risk, double whole)
      : name_(std::move(name)), place_(std::move(place)), risk_(risk), whole_(whole) {}

  /// Appends periods in which each rule holds fixed weights. Their first pays `cost` for each unit
  /// of weight that is traded since the periods before.
  void hold(const Holdings& weights, const Returns& returns, std::span<const PeriodDate> dates,
            double limit, double cost);

  const std::string& place() const { return place_; }
  Index periods() const { return std::ssize(dates_); }
  /// The periods in which the portfolio held an asset that had no return.
  Index periods_with_cash() const { return periods_with_cash_; }

  /// Returns the mean return and the risk of a rule, and its largest drawdown. The portfolio also
  /// has its limit, and a baseline the standard error of the portfolio's lead over it.
  Metrics metrics(Rule rule) const;
  /// Returns sentences on the portfolio's return and risk, with a warning if that is over the
  /// limit.
  std::string text() const;
  /// Returns charts of wealth, drawdown and realised risk.
  std::vector<ReportFigure> figures() const;
  Findings::File csv() const;

 private:
  ConstView<double> gains(Rule rule) const;
  /// The limits of the folds may differ, so this is their mean over the periods.
  double limit() const;
  /// Returns the logarithm of what a wealth of 1 has become after each period.
  Eigen::ArrayXd log_wealth(Rule rule) const;
  Eigen::ArrayXd drawdown(Rule rule) const;

  std::string name_, place_;
  Risk risk_;
  double whole_;
  std::vector<PeriodDate> dates_;
  std::vector<double> limits_;
  std::array<std::vector<double>, kRuleNames.size()> gains_;
  Holdings last_;
  Index periods_with_cash_ = 0;
};

}  // namespace nestgrad
