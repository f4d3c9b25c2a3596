#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A closed convex set that constrains a variable. It is a Cartesian product of blocks, each of
/// which has an exact Euclidean projection. For example, `Set::free(10) * Set::simplex(3)` has ten
/// unconstrained coordinates, followed by three that form a probability vector.
///
/// The factory functions throw an InputError if `size` is negative or the set would be empty.
class Set {
 public:
  /// The set with no coordinates.
  Set() = default;
  /// Returns the set of all vectors of this size.
  static Set free(Index size);
  /// Returns the set of vectors whose entries all lie in [lower, upper]. A bound may be infinite.
  static Set box(Index size, double lower, double upper);
  /// Returns the set of vectors whose entries are all at least 0.
  static Set nonnegative(Index size);
  /// Returns the Euclidean ball of this radius around the origin.
  static Set ball(Index size, double radius);
  /// Returns the probability simplex: vectors whose entries are non-negative and sum to 1.
  static Set simplex(Index size);
  /// Returns the set onto which `projection` moves a finite point, in place. The function must give
  /// the same bits on every rank. Such a set can only constrain variables in double precision.
  static Set projected_by(Index size, std::function<void(std::span<double>)> projection);

  /// Returns the Cartesian product, in which this set's coordinates precede those of `other`.
  Set operator*(const Set& other) const;

  /// Returns the number of coordinates.
  Index size() const;
  /// Returns true if every block is a box or is free, so that each coordinate can be projected
  /// independently of the others.
  bool is_box() const;
  /// Returns true if no coordinate is constrained.
  bool is_free() const;

  /// Replaces `point` by the nearest point of the set, without allocating memory. If a constrained
  /// block of `point` is not finite, the whole block becomes NaN, so that a projection never hides
  /// divergence. Throws an InputError if `point` does not have the set's size.
  void project(std::span<float> point) const;
  void project(std::span<double> point) const;

  /// Projects an Eigen vector or a View in the same way.
  template <class V>
  requires requires { typename V::Scalar; }
  void project(V& point) const {
    project(std::span<typename V::Scalar>(point.data(), point.size()));
  }

 private:
  enum class Kind { kFree, kBox, kBall, kSimplex, kProjected };
  struct Block {
    Kind kind;
    Index size;
    double lower = 0;
    double upper = 0;  // For a ball, this is the radius.
    std::function<void(std::span<double>)> projection = {};
  };

  explicit Set(const Block& block);
  template <class T>
  void project_blocks(std::span<T> point) const;

  std::vector<Block> blocks_;
};

}  // namespace nestgrad
