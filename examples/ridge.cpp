// A bilevel problem: learn a ridge penalty exp(x_j) for each feature, so that the coefficients y
// that are fitted to the training rows (a, b) also predict the validation rows.
//
//   g = (a'y - b)^2 / 2 + sum of exp(x_j) y_j^2 / 2        on a training row
//   f = (a'y - b)^2 / 2                                    on a validation row
//
// Each row has one non-zero feature, so the answer is known. The true coefficients are w on the
// training rows, which gives the fit y_j = w_j / (1 + 3 exp(x_j)). They are all 1 on the validation
// rows, so the best penalties are exp(x_j) = (w_j - 1) / 3.

#include <nestgrad/nestgrad.h>

#include <iostream>

using nestgrad::Batch, nestgrad::Index;
using Point = nestgrad::Point<double>;
using Gradient = nestgrad::Gradient<double>;
using Values = nestgrad::ConstView<double>;

class Ridge : public nestgrad::BilevelProblem<double> {
 public:
  Ridge()
      : BilevelProblem({.x_set = nestgrad::Set::box(3, -5, 5),
                        .y_size = 3,
                        .lower_rows = 300,
                        .upper_rows = 300}) {}

  void lower(const Batch& batch, const Point& at, Gradient sum) override {
    const Eigen::Array3d pull = at.weight * batch.size() * at.x.array().exp() * at.y.array();
    if (sum.wants_x()) sum.x += pull * at.y.array() / 2;
    if (!sum.wants_y()) return;
    sum.y += pull;
    for (const Index row : batch.rows) sum.y[row % 3] += at.weight * (at.y[row % 3] - w[row % 3]);
  }
  void upper(const Batch& batch, const Point& at, Gradient sum) override {
    if (!sum.wants_y()) return;
    for (const Index row : batch.rows) sum.y[row % 3] += at.weight * (at.y[row % 3] - 1);
  }

  // The remaining methods are optional. `ridge check` uses the two values to test the gradients.
  std::optional<double> lower_value(const Batch& batch, Values x, Values y) override {
    double total = batch.size() * (x.array().exp() * y.array().square()).sum() / 2;
    for (const Index row : batch.rows) total += std::pow(y[row % 3] - w[row % 3], 2) / 2;
    return total;
  }
  std::optional<double> upper_value(const Batch& batch, Values /*x*/, Values y) override {
    double total = 0;
    for (const Index row : batch.rows) total += std::pow(y[row % 3] - 1, 2) / 2;
    return total;
  }
  nestgrad::Metrics evaluate(Values /*x*/, Values y) override {
    return {{"loss", (y.array() - 1).square().mean() / 2}};
  }

  const Eigen::Array3d w{2, 4, 7};
};

int main(int argc, char** argv) {
  Ridge problem;
  const nestgrad::Keys defaults{
      {"run.steps", 4000}, {"solver.alpha", 0.2}, {"solver.output", "average"}};
  const nestgrad::Result result = nestgrad::run_program(argc, argv, problem, {"ridge", defaults});
  if (!result.solved()) return result.exit_status();

  const double error = (result.x.array().exp() - (problem.w - 1) / 3).abs().maxCoeff();
  if (error < 0.02) return 0;
  std::cerr << "The penalties are off by " << error << '\n';
  return 1;
}
