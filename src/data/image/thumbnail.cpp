#include "data/image/thumbnail.h"

#include <png.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "data/image/resize.h"

namespace nestgrad {
namespace {

std::string base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Letters = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Letters(bytes.data()), Letters(bytes.data() + bytes.size()));
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::string png_file(const std::vector<std::uint8_t>& pixels, const ImageShape& shape) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = shape.width;
  image.height = shape.height;
  image.format = shape.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  png_alloc_size_t size = 2 * pixels.size() + 1024;
  std::string file(size, '\0');
  const bool written =
      png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) != 0;
  file.resize(written ? size : 0);
  return file;
}

}  // namespace

std::string thumbnail(const Dataset& images, Index row) {
  const Dataset one = images.features_of(row);
  ImageShape from = ImageShape::of(images.shape);
  const Index stride = from.channels == 3 ? 1 : from.channels;
  from.channels /= stride;
  float black = 0, scale = 1;
  if (one.bytes.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(one.numbers);
    black = lowest, scale = highest > lowest ? 255 / (highest - lowest) : 0;
  }
  std::vector<std::uint8_t> pixels(from.size());
  for (Index i = 0; i < from.size(); ++i) {
    pixels[i] = static_cast<std::uint8_t>(std::lround((one.at(0, i * stride, 0) - black) * scale));
  }

  constexpr Index kLongestSide = 96;
  const Index side = std::max({from.height, from.width, kLongestSide});
  const ImageShape to{std::max<Index>(1, from.height * kLongestSide / side),
                      std::max<Index>(1, from.width * kLongestSide / side), from.channels};
  std::vector<std::uint8_t> small(to.size());
  resize_image(pixels.data(), from, small.data(), to);
  return base64(png_file(small, to));
}

}  // namespace nestgrad
