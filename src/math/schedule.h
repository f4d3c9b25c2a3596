#pragma once

#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A step size or weight as a function of the step t, which counts from 0. A plain number converts
/// to a constant schedule.
struct Schedule {
  enum class Kind {
    kConstant,
    // value * (1 + t / offset)^-exponent
    kPower,
    // value * factor^k, where k is the number of entries of `at` that are at most t.
    kStep,
    // Falls along half a cosine from `value` to `floor * value` at t = horizon, and stays there.
    kCosine,
  };

  Schedule(double constant = 0) : value(constant) {}  // NOLINT(google-explicit-constructor)

  double operator()(Index t) const;

  double value;
  Kind kind = Kind::kConstant;
  double offset = 1000;
  double exponent = 0.5;
  std::vector<Index> at;
  double factor = 0.1;
  Index horizon = 1;
  double floor = 0.01;
};

}  // namespace nestgrad
