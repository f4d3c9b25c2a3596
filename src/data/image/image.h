#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// The dimensions of an image. In a requested shape, a dimension of 0 means "keep the image's own".
struct ImageShape {
  Index height = 0;
  Index width = 0;
  Index channels = 0;

  /// Converts from Dataset::shape. All dimensions are 0 if the rows are flat.
  static ImageShape of(const std::vector<Index>& shape);
  /// Converts to Dataset::shape, which omits the channels of a grey image.
  std::vector<Index> dimensions() const;
  Index size() const { return height * width * channels; }
  /// Returns this requested shape, with each 0 replaced by that dimension of `own`.
  ImageShape applied_to(const ImageShape& own) const;
  /// Returns a description such as "28 x 28 grey".
  std::string text() const;

  bool operator==(const ImageShape&) const = default;
};

/// A decoded image with 8 bits per channel.
struct Image {
  ImageShape shape;
  /// The values in row-major order of height x width x channels.
  std::vector<std::uint8_t> pixels;
};

}  // namespace nestgrad
