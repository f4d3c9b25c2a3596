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
  return std::pow((returns.array() - returns.mean()).abs().pow(power()).mean(), 1 / power());
}

}  // namespace nestgrad
