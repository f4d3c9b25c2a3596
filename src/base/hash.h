#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace nestgrad {

/// An incremental 64-bit hash: each `add` runs XXH3 with the previous value as its seed. Hashes are
/// stored in files, so the algorithm must never change.
class Hash {
 public:
  explicit Hash(std::uint64_t seed = 0) : value_(seed) {}

  Hash& add_bytes(std::span<const std::byte> bytes);
  /// Adds the bytes of a contiguous container's elements.
  template <class Container>
  Hash& add(const Container& values) {
    return add_bytes(std::as_bytes(std::span(values.data(), values.size())));
  }
  Hash& add_number(std::int64_t number) { return add(std::span(&number, 1)); }

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};

}  // namespace nestgrad
