#pragma once

#include <algorithm>
#include <limits>

#include "nestgrad/problem/compositional.h"

namespace nestgrad {

/// Computes the proximal map of r on the set Y, using only the gradient of r. It runs projected
/// gradient descent, with a step size that adapts to the largest curvature seen so far. If r is a
/// multiple of |y|^2, the result is exact after two steps.
template <class T>
class DualProx {
 public:
  explicit DualProx(CompositionalProblem<T>& problem) : problem_(problem) {}

  /// Sets y to the minimizer of eta r(y) + |y - target|^2 / 2, starting from the present y.
  void operator()(T eta, const ConstView<T>& target, Vector<T>& y) {
    constexpr int kMostSteps = 1000;
    T curvature = 0;
    problem_.add_r_gradient(y, gradient_.setZero());
    for (int step = 0; step < kMostSteps; ++step) {
      previous_ = y;
      previous_gradient_ = gradient_;
      y -= (y - target + eta * gradient_) / (1 + eta * curvature);
      problem_.layout().y_set.project(y);
      const T move = (y - previous_).norm();
      if (!(move > 4 * std::numeric_limits<T>::epsilon() * (y.norm() + target.norm()))) return;
      problem_.add_r_gradient(y, gradient_.setZero());
      curvature = std::max(curvature, (gradient_ - previous_gradient_).norm() / move);
    }
  }

 private:
  CompositionalProblem<T>& problem_;
  Vector<T> gradient_ = Vector<T>::Zero(problem_.layout().y_set.size());
  Vector<T> previous_ = gradient_, previous_gradient_ = gradient_;
};

}  // namespace nestgrad
