#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Names a family of random numbers. Equal keys give equal numbers on every rank and in every run.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  Index step = 0;

  /// An independent family, told apart by its name.
  RandomKey child(std::string_view name) const;
  RandomKey at_step(Index new_step) const { return {seed, stream, new_step}; }
  bool operator==(const RandomKey&) const = default;
};

/// Random numbers that are a pure function of (key, slot), so no generator is ever saved.
/// The distributions are ours, because the standard library's differ between implementations.
class Random {
 public:
  explicit Random(const RandomKey& key, Index slot = 0) : key_(key), slot_(slot) {}

  std::uint64_t bits();
  /// Uniform on [0, 1).
  double uniform();
  /// Uniform on 0 .. count - 1.
  Index below(Index count);
  double normal();

 private:
  RandomKey key_;
  Index slot_;
  std::uint64_t used_ = 0;
  std::array<std::uint64_t, 4> block_{};
};

}  // namespace nestgrad
