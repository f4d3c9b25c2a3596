#include "math/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nestgrad {

double Schedule::operator()(Index t) const {
  const auto time = static_cast<double>(t);
  switch (kind) {
    case Kind::kPower:
      return value * std::pow(1 + time / offset, -exponent);
    case Kind::kStep: {
      const auto cuts = std::count_if(at.begin(), at.end(), [t](Index step) { return step <= t; });
      return value * std::pow(factor, cuts);
    }
    case Kind::kCosine: {
      const double done = std::min(time / static_cast<double>(horizon), 1.0);
      return value * (floor + (1 - floor) * (1 + std::cos(std::numbers::pi * done)) / 2);
    }
    case Kind::kConstant:
      break;
  }
  return value;
}

}  // namespace nestgrad
