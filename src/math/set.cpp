#include "nestgrad/core/set.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "math/wide.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

template <class T>
double squared_norm(std::span<T> point) {
  // Eight independent partial sums let the compiler vectorize the loop.
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= point.size(); i += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += double{point[i + k]} * point[i + k];
  }
  double total = 0;
  for (; i < point.size(); ++i) total += double{point[i]} * point[i];
  for (const double sum : sums) total += sum;
  return total;
}

/// Projects onto the probability simplex by Michelot's method. The projection is max(x - threshold,
/// 0), for the threshold that makes it sum to 1. Each pass sets the threshold to (sum - 1) / count
/// over the entries above the previous threshold, until no more entries drop out. The largest entry
/// is subtracted first, so that the 1 is not lost to rounding when entries are huge.
template <class T>
void project_onto_simplex(std::span<T> point) {
  const double largest = *std::max_element(point.begin(), point.end());
  double threshold = -1;
  for (Index previous = std::ssize(point) + 1;;) {
    double sum = 0;
    Index count = 0;
    for (const T value : point) {
      if (value - largest > threshold) {
        sum += value - largest;
        ++count;
      }
    }
    if (count >= previous) break;
    threshold = (sum - 1) / static_cast<double>(count);
    previous = count;
  }
  for (T& value : point) value = static_cast<T>(std::max(value - largest - threshold, 0.0));
}

/// Projects onto a ball, if the point is on a device. Returns whether it was.
template <class T>
bool shrink_on_device(std::span<T> point, double radius) {
  if constexpr (std::is_same_v<T, float>) {
    const DeviceVectors* device = DeviceVectors::active();
    if (device == nullptr || !device->holds(point)) return false;
    const auto values = Vector<T>::Map(point.data(), std::ssize(point));
    const float length = norm(values);
    const float factor = std::isfinite(length) ? static_cast<float>(radius / length) : NAN;
    if (!(factor >= 1)) wide(point) = factor * values;
    return true;
  }
  return false;
}

}  // namespace

Set::Set(const Block& block) : blocks_{block} {
  if (block.size < 0) throw InputError("a set cannot have a negative size");
}

Set Set::free(Index size) { return Set({Kind::kFree, size}); }

Set Set::box(Index size, double lower, double upper) {
  if (!(lower <= upper)) throw InputError("a box's lower bound must not exceed its upper bound");
  return Set({Kind::kBox, size, lower, upper});
}

Set Set::nonnegative(Index size) { return box(size, 0, std::numeric_limits<double>::infinity()); }

Set Set::ball(Index size, double radius) {
  if (!(radius >= 0)) throw InputError("a ball's radius must not be negative");
  return Set({Kind::kBall, size, 0, radius});
}

Set Set::simplex(Index size) {
  if (size < 1) throw InputError("a simplex needs at least one coordinate");
  return Set({Kind::kSimplex, size});
}

Set Set::projected_by(Index size, std::function<void(std::span<double>)> projection) {
  return Set({.kind = Kind::kProjected, .size = size, .projection = std::move(projection)});
}

Set Set::operator*(const Set& other) const {
  Set product = *this;
  product.blocks_.insert(product.blocks_.end(), other.blocks_.begin(), other.blocks_.end());
  return product;
}

bool Set::is_box() const {
  return std::ranges::all_of(blocks_, [](const Block& block) {
    return block.kind == Kind::kFree || block.kind == Kind::kBox;
  });
}

bool Set::is_free() const {
  return std::ranges::all_of(blocks_, [](const Block& block) { return block.kind == Kind::kFree; });
}

Index Set::size() const {
  Index total = 0;
  for (const Block& block : blocks_) total += block.size;
  return total;
}

template <class T>
void Set::project_blocks(std::span<T> point) const {
  if (std::ssize(point) != size()) throw InputError("a point and its set differ in size");
  for (const Block& block : blocks_) {
    const std::span<T> part = point.first(block.size);
    point = point.subspan(block.size);
    if (block.kind == Kind::kFree) continue;
    if (block.kind == Kind::kBall && shrink_on_device(part, block.upper)) continue;
    bring_to_host(part);
    const double norm = std::sqrt(squared_norm(part));
    // Clamping an infinity would hide that the solver has diverged, so the block becomes NaN.
    if (!std::isfinite(norm)) {
      std::fill(part.begin(), part.end(), std::numeric_limits<T>::quiet_NaN());
    } else if (block.kind == Kind::kBox) {
      for (T& value : part) value = std::clamp<T>(value, block.lower, block.upper);
    } else if (block.kind == Kind::kSimplex) {
      project_onto_simplex(part);
    } else if (block.kind == Kind::kProjected) {
      if constexpr (std::is_same_v<T, double>) {
        block.projection(part);
      } else {
        throw InputError("a set with its own projection needs double precision");
      }
    } else if (norm > block.upper) {
      for (T& value : part) value *= static_cast<T>(block.upper / norm);
    }
  }
}

void Set::project(std::span<float> point) const { project_blocks(point); }
void Set::project(std::span<double> point) const { project_blocks(point); }

}  // namespace nestgrad
