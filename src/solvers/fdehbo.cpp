// FdeHBO (Yang, Xiao and Ji, 2023): bilevel optimization from gradients alone.
//
//   (Jv, Hv) ~ [grad g(x, y + delta v) - grad g(x, y - delta v)] / (2 delta),  on one batch

#include "solvers/bilevel_tracking.h"
#include "solvers/means.h"
#include "solvers/methods.h"

namespace nestgrad {
namespace {

struct DifferenceOptions {
  Schedule delta = 0.01;
  bool relative = true;

  void declare(Options& option) {
    option("solver.delta", delta, kPositive, "The radius of the finite difference");
    option("solver.relative_delta", relative,
           "Divide delta by the length of v, so that a short v loses no digits");
  }
};

template <class T>
class CentralDifference {
 public:
  CentralDifference(BilevelProblem<T>& problem, DifferenceOptions options)
      : problem_(problem), options_(std::move(options)) {}

  void operator()(Step& s, const Batch& batch, const DirectedPoint<T>& now,
                  const DirectedPoint<T>& old, const Gradient<T>& sum) {
    const T a = now_.straddle(now, delta(s, now));
    const T b = old.weight == 0 ? 0 : old_.straddle(old, delta(s, old));
    mean_lower(s, problem_, batch,
               {{a, now.x, now_.above},
                {-a, now.x, now_.below},
                {b, old.x, old_.above},
                {-b, old.x, old_.below}},
               sum);
  }

 private:
  struct Probes {
    Vector<T> above;
    Vector<T> below = above;

    /// Moves to y +- delta v, and returns the weight of the upper probe.
    T straddle(const DirectedPoint<T>& at, T delta) {
      above = at.y + delta * at.v;
      below = at.y - delta * at.v;
      return at.weight / (2 * delta);
    }
  };

  T delta(const Step& s, const DirectedPoint<T>& at) const {
    const T length = options_.relative ? at.v.norm() : 1;
    return options_.delta(s.t) / (length > 0 ? length : 1);
  }

  BilevelProblem<T>& problem_;
  DifferenceOptions options_;
  Probes now_{Vector<T>::Zero(problem_.layout().y_size)};
  Probes old_ = now_;
};

}  // namespace

template <class T>
SolverFactory<T, BilevelProblem> fdehbo(Options& option) {
  const auto tracking = read_options<TrackingOptions>(option);
  const auto difference = read_options<DifferenceOptions>(option);
  return [=](BilevelProblem<T>& problem) {
    return make_bilevel_tracking<T>(problem, tracking, CentralDifference<T>(problem, difference));
  };
}

template SolverFactory<float, BilevelProblem> fdehbo(Options&);
template SolverFactory<double, BilevelProblem> fdehbo(Options&);

}  // namespace nestgrad
