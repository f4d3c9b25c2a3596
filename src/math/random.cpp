#include "nestgrad/core/random.h"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/hash.h"

namespace nestgrad {

RandomKey RandomKey::child(std::string_view name) const {
  return {seed, Hash(stream).add(name).value(), step};
}

/// Philox is a counter-based generator: each block of four words is a pure function of the key
/// (seed, stream) and the counter (step, slot, words used).
std::uint64_t Random::bits() {
  const std::uint64_t position = used_ % block_.size();
  if (position == 0) {
    const r123::Philox4x64::ctr_type counter = {
        {static_cast<std::uint64_t>(key_.step), static_cast<std::uint64_t>(slot_), used_, 0}};
    const auto block = r123::Philox4x64()(counter, {{key_.seed, key_.stream}});
    std::copy(block.begin(), block.end(), block_.begin());
  }
  ++used_;
  return block_[position];
}

double Random::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

Index Random::below(Index count) {
  // This is floor(bits * count / 2^64). Its bias is at most count / 2^64, so no draw is rejected.
  __extension__ using Product = unsigned __int128;
  return static_cast<Index>(Product{bits()} * static_cast<std::uint64_t>(count) >> 64);
}

double Random::normal() {
  // This is the Box-Muller transform. Since uniform() < 1, the logarithm is finite.
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace nestgrad
