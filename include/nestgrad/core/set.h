#pragma once

#include <span>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A closed convex set: a product of blocks, each with an exact Euclidean projection.
class Set {
 public:
  Set() = default;
  static Set free(Index size);
  static Set box(Index size, double lower, double upper);
  static Set nonnegative(Index size);
  /// Centred at the origin.
  static Set ball(Index size, double radius);
  /// Non-negative entries that sum to one.
  static Set simplex(Index size);

  /// The product: this set's coordinates, then the other's.
  Set operator*(const Set& other) const;

  Index size() const;
  /// Whether each coordinate is bounded on its own, or not at all.
  bool is_box() const;
  /// Whether none is bounded.
  bool is_free() const;

  /// Replaces `point` by the nearest point of the set, without allocating. A constrained block that
  /// is not finite becomes NaN, so that a projection never hides divergence.
  void project(std::span<float> point) const;
  void project(std::span<double> point) const;

  /// The same for an Eigen vector or view.
  template <class V>
  requires requires { typename V::Scalar; }
  void project(V& point) const {
    project(std::span<typename V::Scalar>(point.data(), point.size()));
  }

 private:
  enum class Kind { kFree, kBox, kBall, kSimplex };
  struct Block {
    Kind kind;
    Index size;
    double lower = 0;
    double upper = 0;  // A ball's radius.
  };

  explicit Set(const Block& block);
  template <class T>
  void project_blocks(std::span<T> point) const;

  std::vector<Block> blocks_;
};

}  // namespace nestgrad
