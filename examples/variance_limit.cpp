// A compositional constraint: maximize the mean return r of a portfolio x, subject to a limit on
// the variance E r^2 - (E r)^2. One sample gives no unbiased estimate of the square of a mean, so
// the solver tracks the means z = E g. The variable y >= 0 is the Lagrange multiplier.
//
//   g = (r, r^2), with r = x'(mu + noise)        f = -z_0 + y (z_1 - z_0^2 - limit)
//
// The noise is standard normal, so the variance is |x|^2, and the best x is sqrt(limit) mu / |mu|.

#include <nestgrad/nestgrad.h>

#include <iostream>

using nestgrad::Batch, nestgrad::Index, nestgrad::Set;
using Point = nestgrad::Point<float>;
using Gradient = nestgrad::Gradient<float>;
using Values = nestgrad::ConstView<float>;
using Sum = nestgrad::View<float>;

constexpr float kLimit = 0.25F;

class VarianceLimit : public nestgrad::CompositionalProblem<float> {
 public:
  // The layout names no rows, because each sample is generated from Batch::noise.
  VarianceLimit()
      : CompositionalProblem({.x_set = Set::box(3, -1, 1),
                              .y_set = Set::nonnegative(1),
                              .z_size = 2,
                              .outer_is_exact = true}) {}

  void inner(const Batch& batch, const Point& at, Sum sum) override {
    for (Index i = 0; i < batch.size(); ++i) {
      const float r = returns(batch, i).dot(at.x);
      sum[0] += at.weight * r;
      sum[1] += at.weight * r * r;
    }
  }
  void pullback(const Batch& batch, const Point& at, Values u, Gradient sum) override {
    for (Index i = 0; sum.wants_x() && i < batch.size(); ++i) {
      const Eigen::VectorXf sample = returns(batch, i);
      sum.x += at.weight * (u[0] + 2 * u[1] * sample.dot(at.x)) * sample;
    }
  }
  void outer(const Batch& batch, Values z, const Point& at, Sum sum_z, Gradient sum) override {
    const float weight = at.weight * batch.size(), y = at.y[0];
    sum_z[0] -= weight * (1 + 2 * y * z[0]);
    sum_z[1] += weight * y;
    if (sum.wants_y()) sum.y[0] += weight * (z[1] - z[0] * z[0] - kLimit);
  }
  std::optional<double> outer_value(const Batch& batch, Values z, Values /*x*/, Values y) override {
    return batch.size() * (-z[0] + y[0] * (z[1] - z[0] * z[0] - kLimit));
  }

  const Eigen::VectorXf mu{{0.6F, 0.3F, -0.2F}};

 private:
  Eigen::VectorXf returns(const Batch& batch, Index i) const {
    nestgrad::Random noise = batch.noise(i);
    Eigen::VectorXf sample = mu;
    for (float& value : sample) value += static_cast<float>(noise.normal());
    return sample;
  }
};

int main(int argc, char** argv) {
  VarianceLimit problem;
  const nestgrad::Keys defaults{{"run.steps", 4000}, {"solver.output", "average"}};
  const auto result = nestgrad::run_program(argc, argv, problem, {"variance_limit", defaults});
  if (!result.solved()) return result.exit_status();

  const double error =
      (result.x.cast<float>() - std::sqrt(kLimit) * problem.mu.normalized()).norm();
  if (error < 0.02) return 0;
  std::cerr << "The weights are off by " << error << '\n';
  return 1;
}
