#include "data/image/resize.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interruption.h"
#include "base/memory.h"
#include "base/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// The weights of a triangle filter that resamples one axis from `from` to `to` positions.
class Filter {
 public:
  Filter(Index from, Index to) {
    const double step = static_cast<double>(from) / to, radius = std::max(step, 1.0);
    for (Index position = 0; position < to; ++position) {
      const double centre = (position + 0.5) * step - 0.5;
      const auto first = std::max<Index>(std::floor(centre - radius) + 1, 0);
      const auto end = std::min<Index>(std::ceil(centre + radius), from);
      for (Index at = first; at < end; ++at) weights_.push_back(1 - std::abs(at - centre) / radius);
      const auto own = weights_.begin() + starts_.back();
      const float total = std::accumulate(own, weights_.end(), 0.0F);
      std::for_each(own, weights_.end(), [&](float& weight) { weight /= total; });
      firsts_.push_back(first);
      starts_.push_back(std::ssize(weights_));
    }
  }

  /// Sets `mean` to the filtered value at the target `position`. Each source position is a block of
  /// `mean.size()` values: a whole line when filtering down, or one pixel when filtering across.
  template <class T>
  void average(Index position, const T* source, std::vector<float>& mean) const {
    const Index length = std::ssize(mean);
    std::ranges::fill(mean, 0.0F);
    source += firsts_[position] * length;
    for (Index tap = starts_[position]; tap < starts_[position + 1]; ++tap, source += length) {
      const float weight = weights_[tap];
      for (Index i = 0; i < length; ++i) mean[i] += weight * source[i];
    }
  }

 private:
  /// Target position p averages consecutive source positions from firsts_[p] on, with the weights
  /// from starts_[p] up to starts_[p + 1].
  std::vector<Index> firsts_;
  std::vector<Index> starts_{0};
  std::vector<float> weights_;
};

/// Converts a filtered value to the element type, rounding it if that is an integer type.
template <class T>
T stored(float value) {
  return static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value);
}

template <class T>
void resize_one(const T* source, const ImageShape& from, T* target, const ImageShape& to) {
  if (from == to) {
    std::copy_n(source, from.size(), target);
    return;
  }
  const Filter down(from.height, to.height), across(from.width, to.width);
  std::vector<float> line(from.width * from.channels), pixel(from.channels);
  for (Index y = 0; y < to.height; ++y) {
    down.average(y, source, line);
    for (Index x = 0; x < to.width; ++x, target += to.channels) {
      across.average(x, line.data(), pixel);
      if (from.channels == to.channels) {
        std::ranges::transform(pixel, target, stored<T>);
      } else if (from.channels == 1) {
        std::fill_n(target, to.channels, stored<T>(pixel[0]));
      } else {
        *target = stored<T>(0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2]);
      }
    }
  }
}

template <class T>
void resize_all(Pages<T>& values, const Dataset& images, const ImageShape& to) {
  if (values.empty()) return;
  require_memory_for(images.rows, to, images.source, sizeof(T));
  const ImageShape from = ImageShape::of(images.shape);
  Pages<T> resized(images.rows * to.size());
  for (Index row = 0; row < images.rows; ++row) {
    interruption_point();
    resize_one(&values[row * from.size()], from, &resized[row * to.size()], to);
  }
  values = std::move(resized);
}

}  // namespace

void resize_image(const std::uint8_t* source, const ImageShape& from, std::uint8_t* target,
                  const ImageShape& to) {
  resize_one(source, from, target, to);
}

void resize_rows(Dataset& images, const ImageShape& to) {
  const ImageShape from = ImageShape::of(images.shape);
  if (from == to) return;
  if (from.channels != to.channels && from.channels != 1 && from.channels != 3) {
    throw InputError(fmt::format(
        "the images of {} are {} (height x width x channels), and data.channels converts only "
        "those with 1 or 3 channels",
        images.source, from.text()));
  }
  resize_all(images.bytes, images, to);
  resize_all(images.numbers, images, to);
  images.shape = to.dimensions();
}

void require_memory_for(Index rows, const ImageShape& shape, const std::string& source,
                        Index value_size) {
  require_memory(
      static_cast<double>(rows) * value_size * shape.height * shape.width * shape.channels,
      fmt::format("{}, as {} of {} (data.image_size shrinks them),", source,
                  count_of(rows, "image"), shape.text()));
}

bool move_channels_last(Dataset& images) {
  constexpr Index kMostChannels = 4;
  std::vector<Index>& shape = images.shape;
  if (shape.size() != 3 || shape[0] > kMostChannels ||
      std::min(shape[1], shape[2]) <= kMostChannels)
    return false;
  const Index channels = shape[0], pixels = shape[1] * shape[2];
  const auto transpose = [&]<class T>(Pages<T>& values) {
    std::vector<T> planes;
    for (auto image = values.begin(); image != values.end(); image += channels * pixels) {
      planes.assign(image, image + channels * pixels);
      for (Index i = 0; i < channels * pixels; ++i)
        image[i] = planes[i % channels * pixels + i / channels];
    }
  };
  transpose(images.bytes);
  transpose(images.numbers);
  shape = {shape[1], shape[2], channels};
  return true;
}

}  // namespace nestgrad
