#pragma once

#include <algorithm>
#include <limits>

#include "nestgrad/problem/compositional.h"

namespace nestgrad {

/// The proximal map of r on Y, from r's gradient alone: projected gradient descent, whose step
/// follows the largest curvature seen. It is exact in two steps if r is a multiple of |y|^2.
template <class T>
class DualProx {
 public:
  explicit DualProx(CompositionalProblem<T>& problem) : problem_(problem) {}

  /// Sets y, which is also the first guess, to the minimizer of eta r(y) + |y - target|^2 / 2.
  void operator()(T eta, const ConstView<T>& target, Vector<T>& y) {
    constexpr int kMostSteps = 1000;
    T curvature = 0;
    problem_.add_r_gradient(y, slope_.setZero());
    for (int step = 0; step < kMostSteps; ++step) {
      previous_ = y;
      previous_slope_ = slope_;
      y -= (y - target + eta * slope_) / (1 + eta * curvature);
      problem_.layout().y_set.project(y);
      const T move = (y - previous_).norm();
      if (!(move > 4 * std::numeric_limits<T>::epsilon() * (y.norm() + target.norm()))) return;
      problem_.add_r_gradient(y, slope_.setZero());
      curvature = std::max(curvature, (slope_ - previous_slope_).norm() / move);
    }
  }

 private:
  CompositionalProblem<T>& problem_;
  Vector<T> slope_ = Vector<T>::Zero(problem_.layout().y_set.size());
  Vector<T> previous_ = slope_, previous_slope_ = slope_;
};

}  // namespace nestgrad
