#include "solvers/bilevel/curvature.h"

#include "math/wide.h"
#include "solvers/step/means.h"

namespace nestgrad {
namespace {

template <class T>
class CentralDifference {
 public:
  CentralDifference(BilevelProblem<T>& problem, DifferenceOptions options)
      : problem_(problem), options_(std::move(options)) {}

  void operator()(StepContext& s, const Batch& batch, const std::array<DirectedPoint<T>, 2>& points,
                  const Gradient<T>& sum) {
    const auto& [now, old] = points;
    const T now_weight = now_.place_around(now, delta(s, now));
    const T old_weight = old.weight == 0 ? 0 : old_.place_around(old, delta(s, old));
    const std::array<Point<T>, 4> probes{{{now_weight, now.x, now_.above},
                                          {-now_weight, now.x, now_.below},
                                          {old_weight, old.x, old_.above},
                                          {-old_weight, old.x, old_.below}}};
    mean_lower(s, problem_, batch, probes, sum);
  }

 private:
  struct Probes {
    Vector<T> above;
    Vector<T> below = above;

    /// Sets the probes to y + delta v and y - delta v, and returns the weight of the first.
    T place_around(const DirectedPoint<T>& at, T delta) {
      wide(above) = at.y + delta * at.v;
      wide(below) = at.y - delta * at.v;
      return at.weight / (2 * delta);
    }
  };

  T delta(const StepContext& s, const DirectedPoint<T>& at) const {
    const T length = options_.relative ? norm(at.v) : 1;
    return options_.delta(s.t) / (length > 0 ? length : 1);
  }

  BilevelProblem<T>& problem_;
  DifferenceOptions options_;
  Probes now_{Vector<T>::Zero(problem_.layout().y_size)};
  Probes old_ = now_;
};

}  // namespace

void DifferenceOptions::declare(Options& option) {
  option("solver.delta", delta, kPositive, "The radius of the finite difference");
  option("solver.relative_delta", relative,
         "Divide delta by the length of v, so that a short v loses no digits");
}

template <class T>
Curvature<T> central_difference(BilevelProblem<T>& problem, const DifferenceOptions& options) {
  return CentralDifference<T>(problem, options);
}

template <class T>
Curvature<T> best_curvature(BilevelProblem<T>& problem) {
  if (!problem.layout().has_curvature) return central_difference(problem, {});
  return
      [&problem](StepContext& s, const Batch& batch, const std::array<DirectedPoint<T>, 2>& points,
                 const Gradient<T>& sum) { mean_curvature(s, problem, batch, points, sum); };
}

template Curvature<float> central_difference(BilevelProblem<float>&, const DifferenceOptions&);
template Curvature<double> central_difference(BilevelProblem<double>&, const DifferenceOptions&);
template Curvature<float> best_curvature(BilevelProblem<float>&);
template Curvature<double> best_curvature(BilevelProblem<double>&);

}  // namespace nestgrad
