#include "problems/portfolio/track_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "math/standard_error.h"

namespace nestgrad {
namespace {

constexpr std::array kRules{TrackRecord::kPortfolio, TrackRecord::kEqual, TrackRecord::kSafest};

/// The horizontal axis of the charts. It shows years if the dates span a few of them.
struct TimeAxis {
  explicit TimeAxis(const std::vector<PeriodDate>& dates) {
    const bool in_years = dates.back().year >= dates[0].year + 2;
    title = in_years ? "year" : "periods from " + dates[0].text;
    for (const PeriodDate& date : dates)
      places.push_back(in_years ? date.year : static_cast<double>(places.size() + 1));
  }

  std::string title;
  std::vector<double> places;
};

}  // namespace

Vector<double> gains_of(const Returns& returns, const Vector<double>& weights) {
  Vector<double> gains = returns * weights;
  for (Index row = 0; row < gains.size(); ++row) {
    const auto own = returns.row(row).array();
    if (std::isnan(gains[row])) gains[row] = own.isNaN().select(0, own).matrix().dot(weights);
  }
  return gains;
}

void TrackRecord::hold(const Holdings& weights, const Returns& returns,
                       std::span<const PeriodDate> dates, double limit, double cost) {
  for (const Rule rule : kRules) {
    Vector<double> gains = gains_of(returns, weights.at(rule));
    if (periods() > 0) gains[0] -= cost * (weights.at(rule) - last_.at(rule)).lpNorm<1>();
    gains_.at(rule).insert(gains_.at(rule).end(), gains.begin(), gains.end());
  }
  constexpr double kDust = 1e-4;
  const auto is_held = weights[kPortfolio].transpose().array() > kDust;
  for (Index row = 0; row < returns.rows(); ++row)
    periods_with_cash_ += (returns.row(row).array().isNaN() && is_held).any() ? 1 : 0;
  dates_.insert(dates_.end(), dates.begin(), dates.end());
  limits_.resize(dates_.size(), limit);
  last_ = weights;
}

ConstView<double> TrackRecord::gains(Rule rule) const {
  return Vector<double>::Map(gains_.at(rule).data(), periods());
}

double TrackRecord::limit() const {
  return limits_[0] + (Eigen::ArrayXd::Map(limits_.data(), periods()) - limits_[0]).mean();
}

Eigen::ArrayXd TrackRecord::log_wealth(Rule rule) const {
  Eigen::ArrayXd logarithms = (gains(rule).array() / whole_).max(-1).log1p();
  for (Index i = 1; i < periods(); ++i) logarithms[i] += logarithms[i - 1];
  return logarithms;
}

Eigen::ArrayXd TrackRecord::drawdown(Rule rule) const {
  Eigen::ArrayXd falls = log_wealth(rule);
  double peak = 0;
  for (double& value : falls) {
    peak = std::max(peak, value);
    value = 1 - std::exp(value - peak);
  }
  return falls;
}

Metrics TrackRecord::metrics(Rule rule) const {
  Metrics metrics{{name_ + "_mean_return", gains(rule).mean()},
                  {name_ + "_risk", risk_(gains(rule))},
                  {name_ + "_drawdown", drawdown(rule).maxCoeff()}};
  if (rule == kPortfolio) {
    metrics.push_back({name_ + "_limit", limit()});
  } else if (periods() > 1) {
    metrics.push_back({name_ + '_' + kLeadError, standard_error(gains(kPortfolio) - gains(rule))});
  }
  return metrics;
}

std::string TrackRecord::text() const {
  const Vector<double> own = gains(kPortfolio);
  const double risk = risk_(own);
  const auto error = [&](const Vector<double>& terms) {
    // A tail of one period gives every period the same influence, and so no estimate.
    const bool is_known = periods() > 1 && terms.maxCoeff() > terms.minCoeff();
    return is_known ? fmt::format(" (standard error {:.2g})", standard_error(terms)) : "";
  };
  std::string text = fmt::format(
      "In the {} {}, the mean return is {:.3g}{} at a risk of {:.4g}{}; equal weights have {:.3g} "
      "at {:.4g}.",
      count_of(periods(), "period"), place_, own.mean(), error(own), risk,
      error(risk_.influence(own)), gains(kEqual).mean(), risk_(gains(kEqual)));
  if (risk <= limit()) return text;
  const bool varies = std::ranges::min(limits_) < std::ranges::max(limits_);
  return text + fmt::format(" Warning: that risk is over the limit, {} {:.4g}.",
                            varies ? "which was on average" : "which is", limit());
}

std::vector<ReportFigure> TrackRecord::figures() const {
  constexpr Index kMostPoints = 2000;
  const TimeAxis axis(dates_);
  const auto chart = [&](const std::string& title, const std::string& vertical) {
    return ReportFigure{ReportFigure::Kind::kCurves,
                        fmt::format("{} in the periods {}", title, place_),
                        "",
                        {axis.title, vertical},
                        {kRuleNames.begin(), kRuleNames.end()}};
  };
  // A curve is drawn back from the last period, which it therefore always has.
  const auto draw = [&](ReportFigure& figure, int curve, Index first, const auto& value_at) {
    const Index stride = (periods() - first) / kMostPoints + 1;
    for (Index i = first + (periods() - 1 - first) % stride; i < periods(); i += stride)
      figure.values.insert(figure.values.end(), {1.0 * curve, axis.places[i], value_at(i)});
  };
  // The window is a tenth of the periods, but long enough to have a tail, if there is room.
  const Index window =
      std::min(std::max(periods() / 10, risk_.fewest_periods()), (periods() + 1) / 2);
  ReportFigure wealth = chart("Wealth", "growth of 1"),
               fall = chart("Drawdown", "% below the peak"),
               risk = chart("Realised risk", "over the last " + count_of(window, "period"));
  for (const Rule rule : kRules) {
    const Eigen::ArrayXd growth = log_wealth(rule), lost = drawdown(rule);
    wealth.is_logarithmic = wealth.is_logarithmic || growth.maxCoeff() > std::log(10);
    draw(wealth, rule, 0, [&](Index i) { return std::exp(growth[i]); });
    draw(fall, rule, 0, [&](Index i) { return -100 * lost[i]; });
    draw(risk, rule, window - 1,
         [&](Index i) { return risk_(gains(rule).segment(i + 1 - window, window)); });
  }
  risk.texts.emplace_back("limit");
  draw(risk, kRules.size(), window - 1, [&](Index i) { return limits_[i]; });
  return {wealth, fall, risk};
}

Findings::File TrackRecord::csv() const {
  std::string text =
      fmt::format("period,{},limit\n", join({kRuleNames.begin(), kRuleNames.end()}, ","));
  for (Index i = 0; i < periods(); ++i) {
    text += fmt::format("{},{},{},{},{}\n", csv_cell(dates_[i].text), gains_[kPortfolio][i],
                        gains_[kEqual][i], gains_[kSafest][i], limits_[i]);
  }
  return {name_ + "_returns.csv", text};
}

}  // namespace nestgrad
