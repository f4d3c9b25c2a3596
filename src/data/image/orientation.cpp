#include "data/image/orientation.h"

#include <algorithm>

namespace nestgrad {

Orientation::Orientation(std::string_view tiff) {
  const bool little_endian = tiff.starts_with("II");
  // Reads an unsigned integer of `length` bytes, or gives 0 if that is out of bounds.
  const auto number = [&](Index at, Index length) {
    Index value = 0;
    for (Index i = 0; i < length && at + length <= std::ssize(tiff); ++i) {
      value =
          256 * value + static_cast<std::uint8_t>(tiff[at + (little_endian ? length - 1 - i : i)]);
    }
    return value;
  };
  // Bytes 4 to 7 give the offset of the first directory. It has a 2-byte count and then its
  // entries, each made of a tag (2 bytes), a type (2), a count (4) and a value (4).
  constexpr Index kOrientationTag = 0x0112, kEntrySize = 12;
  const Index directory = number(4, 4), entries = number(directory, 2);
  for (Index entry = 0; entry < entries; ++entry) {
    const Index at = directory + 2 + entry * kEntrySize, value = number(at + 8, 2);
    if (number(at, 2) == kOrientationTag && value >= 1 && value <= 8) code_ = value;
  }
}

ImageShape Orientation::upright(const ImageShape& stored) const {
  return is_transposed() ? ImageShape{stored.width, stored.height, stored.channels} : stored;
}

Image Orientation::upright(Image stored) const {
  if (code_ == 1) return stored;
  const bool reverses_columns = code_ == 2 || code_ == 3 || code_ == 7 || code_ == 8;
  const bool reverses_rows = code_ == 3 || code_ == 4 || code_ == 6 || code_ == 7;
  const auto [height, width, channels] = stored.shape;
  Image image{upright(stored.shape), std::vector<std::uint8_t>(stored.pixels.size())};
  for (Index y = 0; y < height; ++y) {
    const Index row = reverses_rows ? height - 1 - y : y;
    for (Index x = 0; x < width; ++x) {
      const Index column = reverses_columns ? width - 1 - x : x;
      const Index place = is_transposed() ? column * height + row : row * width + column;
      std::copy_n(&stored.pixels[(y * width + x) * channels], channels,
                  &image.pixels[place * channels]);
    }
  }
  return image;
}

}  // namespace nestgrad
