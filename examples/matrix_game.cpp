// A compositional problem whose inner function depends on both x and y. It is a zero-sum game
// between the mixed strategies x and y. The payoff matrix A is known only through noisy samples,
// and the objective is the exponential of the mean payoff z = E g:
//
//   g = x'(A + noise) y        f = exp(z)
//
// Since exp is increasing, the equilibrium is that of A: x = (3, 4) / 7 and y = (2, 5) / 7.

#include <nestgrad/nestgrad.h>

#include <iostream>

using nestgrad::Batch, nestgrad::Index, nestgrad::Set;
using Point = nestgrad::Point<double>;
using Gradient = nestgrad::Gradient<double>;
using Values = nestgrad::ConstView<double>;
using Sum = nestgrad::View<double>;

class MatrixGame : public nestgrad::CompositionalProblem<double> {
 public:
  MatrixGame()
      : CompositionalProblem({.composition = nestgrad::Composition::kBoth,
                              .x_set = Set::simplex(2),
                              .y_set = Set::simplex(2),
                              .z_size = 1,
                              .outer_is_exact = true}) {}

  void inner(const Batch& batch, const Point& at, Sum sum) override {
    sum[0] += at.weight * at.x.dot(payoffs(batch) * at.y);
  }
  void pullback(const Batch& batch, const Point& at, Values u, Gradient sum) override {
    const Eigen::Matrix2d weighted = at.weight * u[0] * payoffs(batch);
    if (sum.wants_x()) sum.x += weighted * at.y;
    if (sum.wants_y()) sum.y += weighted.transpose() * at.x;
  }
  void outer(const Batch& batch, Values z, const Point& at, Sum sum_z, Gradient /*sum*/) override {
    sum_z[0] += at.weight * batch.size() * std::exp(z[0]);
  }
  std::optional<double> outer_value(const Batch& batch, Values z, Values /*x*/,
                                    Values /*y*/) override {
    return batch.size() * std::exp(z[0]);
  }

 private:
  /// Returns the sum of the batch's noisy samples of A.
  static Eigen::Matrix2d payoffs(const Batch& batch) {
    Eigen::Matrix2d total = batch.size() * Eigen::Matrix2d{{3, -1}, {-2, 1}};
    for (Index i = 0; i < batch.size(); ++i) {
      nestgrad::Random noise = batch.noise(i);
      for (double& payoff : total.reshaped()) payoff += noise.normal();
    }
    return total;
  }
};

int main(int argc, char** argv) {
  MatrixGame problem;
  const nestgrad::Keys defaults{{"run.steps", 3000},
                                {"solver.prox", 3.0},
                                {"solver.stage_steps", 20},
                                {"solver.output", "average"}};
  const auto result = nestgrad::run_program(argc, argv, problem, {"matrix_game", defaults});
  if (!result.solved()) return result.exit_status();

  const double error = std::hypot(result.x[0] - 3.0 / 7, result.y[0] - 2.0 / 7);
  if (error < 0.01) return 0;
  std::cerr << "The strategies are off by " << error << '\n';
  return 1;
}
