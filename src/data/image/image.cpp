#include "data/image/image.h"

#include <fmt/core.h>

namespace nestgrad {

ImageShape ImageShape::of(const std::vector<Index>& shape) {
  if (shape.size() < 2) return {};
  return {shape[0], shape[1], shape.size() > 2 ? shape[2] : 1};
}

std::vector<Index> ImageShape::dimensions() const {
  if (channels == 1) return {height, width};
  return {height, width, channels};
}

ImageShape ImageShape::applied_to(const ImageShape& own) const {
  return {height > 0 ? height : own.height, width > 0 ? width : own.width,
          channels > 0 ? channels : own.channels};
}

std::string ImageShape::text() const {
  if (channels != 1 && channels != 3) return fmt::format("{} x {} x {}", height, width, channels);
  return fmt::format("{} x {} {}", height, width, channels == 1 ? "grey" : "colour");
}

}  // namespace nestgrad
