#pragma once

#include <string_view>

#include "data/image/image.h"

namespace nestgrad {

/// The EXIF orientation of a photograph: the rotation or reflection that makes it upright.
class Orientation {
 public:
  Orientation() = default;
  /// Reads the orientation tag from the TIFF structure of an EXIF block. If the tag is absent or
  /// the structure is malformed, the image is taken to be upright.
  explicit Orientation(std::string_view tiff);

  ImageShape upright(const ImageShape& stored) const;
  Image upright(Image stored) const;

 private:
  bool is_transposed() const { return code_ >= 5; }

  /// The tag's value, from 1 to 8, where 1 means upright.
  Index code_ = 1;
};

}  // namespace nestgrad
