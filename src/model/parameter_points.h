#pragma once

#include <array>
#include <span>

#include "math/wide.h"
#include "nestgrad/nn/network.h"
#include "nestgrad/problem/oracle.h"

namespace nestgrad {

/// Collects the x or the y of each oracle point, in the form that a network takes as the parameters
/// of one pass.
class ParameterPoints {
 public:
  ParameterPoints(std::span<const Point<float>> points, ConstView<float> Point<float>::*variable)
      : count_(points.size()) {
    for (std::size_t p = 0; p < count_; ++p) models_.at(p) = (points[p].*variable).data();
  }

  Network::Points points() const { return {models_.data(), count_}; }

 private:
  static_assert(kMaxFusedPoints <= Network::kMaxPoints);
  std::array<const float*, Network::kMaxPoints> models_{};
  std::size_t count_;
};

/// For each point, adds `factor` times its weight times the first `sum.size()` entries of its x or
/// y to `sum`.
inline void add_weighted(View<float> sum, float factor, std::span<const Point<float>> points,
                         ConstView<float> Point<float>::*variable) {
  const auto term = [&](std::size_t p) {
    return factor * points[p].weight * (points[p].*variable).head(sum.size());
  };
  for (std::size_t p = 0; p + 1 < points.size(); p += 2) wide(sum) += term(p) + term(p + 1);
  if (points.size() % 2 != 0) wide(sum) += term(points.size() - 1);
}

}  // namespace nestgrad
