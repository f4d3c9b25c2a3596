#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Identifies a stream of random numbers. Equal keys give equal numbers on every rank and in every
/// run.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  Index step = 0;

  /// Returns the key of an independent stream. Different names give different streams.
  RandomKey child(std::string_view name) const;
  /// Returns the key of the same stream at another step.
  RandomKey at_step(Index new_step) const { return {seed, stream, new_step}; }
  bool operator==(const RandomKey&) const = default;
};

/// A counter-based random number generator (Philox). Its sequence is a pure function of the key and
/// the slot, so a checkpoint never needs to save a generator.
///
/// The class implements its own distributions, because those of the standard library give different
/// numbers in different implementations.
class Random {
 public:
  explicit Random(const RandomKey& key, Index slot = 0) : key_(key), slot_(slot) {}

  /// Returns 64 random bits.
  std::uint64_t bits();
  /// Returns a number that is uniform on [0, 1).
  double uniform();
  /// Returns an integer that is uniform on 0, ..., count - 1.
  Index below(Index count);
  /// Returns a standard normal number.
  double normal();

 private:
  RandomKey key_;
  Index slot_;
  std::uint64_t used_ = 0;
  std::array<std::uint64_t, 4> block_{};
};

}  // namespace nestgrad
