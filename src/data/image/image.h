#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// As a request, a shape may leave parts at 0, which keeps them as the images have them.
struct ImageShape {
  Index height = 0;
  Index width = 0;
  Index channels = 0;

  /// From a Dataset's shape; all 0 if that is flat.
  static ImageShape of(const std::vector<Index>& shape);
  /// As a Dataset's shape.
  std::vector<Index> dimensions() const;
  Index size() const { return height * width * channels; }
  /// This request, with its open parts from `own`.
  ImageShape applied_to(const ImageShape& own) const;
  /// Such as "28 x 28 grey".
  std::string text() const;

  bool operator==(const ImageShape&) const = default;
};

struct Image {
  ImageShape shape;
  /// Height x width x channels.
  std::vector<std::uint8_t> pixels;
};

}  // namespace nestgrad
