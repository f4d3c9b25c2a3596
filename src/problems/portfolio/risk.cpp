#include "problems/portfolio/risk.h"

#include <algorithm>
#include <cmath>

namespace nestgrad {

double Risk::threshold(const Vector<double>& returns) const {
  Vector<double> sorted = returns;
  const Index tail = std::min(static_cast<Index>((1 - level) * returns.size()), returns.size() - 1);
  std::nth_element(sorted.begin(), sorted.begin() + tail, sorted.end());
  return -sorted[tail];
}

double Risk::operator()(const Vector<double>& returns) const {
  if (kind == Kind::kCvar) {
    const double start = threshold(returns);
    return start + (-returns.array() - start).max(0).mean() / (1 - level);
  }
  if (power() == 2) return std::sqrt((returns.array() - returns.mean()).square().mean());
  return std::pow((returns.array() - returns.mean()).abs().pow(power()).mean(), 1 / power());
}

Vector<double> Risk::influence(const Vector<double>& returns) const {
  if (kind == Kind::kCvar) return (-returns.array() - threshold(returns)).max(0) / (1 - level);
  const double risk = (*this)(returns);
  if (risk == 0) return Vector<double>::Zero(returns.size());
  const Eigen::ArrayXd gaps = (returns.array() - returns.mean()) / risk;
  // The second term is the effect that a period has through the mean.
  const double skew = (gaps.abs().pow(power() - 2) * gaps).mean();
  return risk * (gaps.abs().pow(power()) / power() - skew * gaps);
}

Index Risk::fewest_periods() const {
  constexpr Index kForAnyRisk = 24;
  return std::max<Index>(kForAnyRisk, kind == Kind::kCvar ? std::llround(2 / (1 - level)) : 0);
}

}  // namespace nestgrad
