#pragma once

#include <string_view>

#include "data/image/image.h"

namespace nestgrad {

/// How a camera stored an image, as EXIF's tag says.
class Orientation {
 public:
  Orientation() = default;
  /// From EXIF's TIFF structure; upright if that lacks the tag or is malformed.
  explicit Orientation(std::string_view tiff);

  ImageShape upright(const ImageShape& stored) const;
  Image upright(Image stored) const;

 private:
  bool is_transposed() const { return code_ >= 5; }

  /// From 1, which is upright, to 8.
  Index code_ = 1;
};

}  // namespace nestgrad
