#include "data/image/thumbnail.h"

#include <png.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "data/image/image_file.h"
#include "data/image/resize.h"
#include "nestgrad/core/error.h"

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

constexpr std::uint8_t kWhite = 255;

Image shrunken(const Image& image, Index channels) {
  constexpr Index kLongestSide = 96;
  const ImageShape& from = image.shape;
  const Index side = std::max({from.height, from.width, kLongestSide});
  const ImageShape to{std::max<Index>(1, from.height * kLongestSide / side),
                      std::max<Index>(1, from.width * kLongestSide / side), channels};
  Image small{to, std::vector<std::uint8_t>(to.size())};
  resize_image(image.pixels.data(), from, small.pixels.data(), to);
  return small;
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

  const Image small = shrunken({from, std::move(pixels)}, from.channels);
  return base64(png_file(small.pixels, small.shape));
}

Image small_picture(const Dataset& data, Index row) {
  if (data.pictures) {
    const Dataset one = data.pictures->features_of(row);
    return shrunken({ImageShape::of(one.shape), {one.bytes.begin(), one.bytes.end()}}, 3);
  }
  try {
    return shrunken(ImageFile(data.image_path(row)).decode(), 3);
  } catch (const InputError&) {
    return {{1, 1, 3}, {kWhite, kWhite, kWhite}};
  }
}

std::string side_by_side(const std::vector<Image>& images) {
  constexpr Index kGap = 3;
  ImageShape shape{1, -kGap, 3};
  for (const Image& image : images) {
    shape.height = std::max(shape.height, image.shape.height);
    shape.width += image.shape.width + kGap;
  }
  std::vector<std::uint8_t> pixels(shape.size(), kWhite);
  Index left = 0;
  for (const auto& [own, values] : images) {
    for (Index y = 0; y < own.height; ++y) {
      std::copy_n(&values[3 * y * own.width], 3 * own.width, &pixels[3 * (y * shape.width + left)]);
    }
    left += own.width + kGap;
  }
  return base64(png_file(pixels, shape));
}

}  // namespace nestgrad
