#include "problems/mixture/label_shift.h"

#include <cmath>

namespace nestgrad {

/// Iterative scaling makes each class's expected count equal its true one. Both counts get one more
/// row, which keeps the factor of a class that is rare in both near the others.
Vector<double> label_shift(const Eigen::ArrayXXd& chances, std::span<const std::int32_t> labels) {
  constexpr int kSteps = 100;
  const Index classes = chances.rows();
  const Eigen::MatrixXd bounded = chances.max(1e-4);
  Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(classes);
  for (const std::int32_t label : labels) ++counts[label];

  Vector<double> factors = Vector<double>::Ones(classes);
  for (int step = 0; step < kSteps; ++step) {
    const Vector<double> totals = bounded.transpose() * factors;
    const Vector<double> expected = bounded * totals.cwiseInverse();
    factors = (counts + 1) / (expected.array() + 1);
  }
  const Vector<double> totals = bounded.transpose() * factors;
  const double gain = (counts * factors.array().log()).sum() - totals.array().log().sum() +
                      bounded.colwise().sum().array().log().sum();
  // Without a shift, twice the gain is about chi-squared, so it passes this once in thousands.
  const auto freedom = static_cast<double>(classes - 1);
  const double by_chance = (freedom + 4 * std::sqrt(2 * freedom) + 6) / 2;
  // The model's probabilities are a little off even on the rows of its own population.
  const double by_miscalibration = 0.03 * static_cast<double>(labels.size());
  if (gain < by_chance + by_miscalibration) return {};
  return (factors / factors.maxCoeff()).cwiseMax(0.01);
}

}  // namespace nestgrad
