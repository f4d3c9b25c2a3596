#pragma once

#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A step size or weight as a function of the step t, counted from 0.
struct Schedule {
  enum class Kind {
    kConstant,
    kPower,   // value (1 + t / offset)^-exponent
    kStep,    // value, times `factor` from each of the steps `at` on
    kCosine,  // half a cosine from value to `floor` times value at `horizon`, then level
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
