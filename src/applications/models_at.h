#pragma once

#include <array>
#include <span>

#include "nestgrad/problem/oracle.h"
#include "nn/network.h"

namespace nestgrad {

/// The x or the y of each point, as the parameters of one pass through a network.
class ModelsAt {
 public:
  ModelsAt(std::span<const Point<float>> points, ConstView<float> Point<float>::*variable)
      : count_(points.size()) {
    for (std::size_t p = 0; p < count_; ++p) models_.at(p) = (points[p].*variable).data();
  }

  Network::Points points() const { return {models_.data(), count_}; }

 private:
  static_assert(kMaxFusedPoints <= Network::kMaxPoints);
  std::array<const float*, Network::kMaxPoints> models_{};
  std::size_t count_;
};

}  // namespace nestgrad
