#include "base/hash.h"

#include <xxhash.h>

namespace nestgrad {

Hash& Hash::add_bytes(std::span<const std::byte> bytes) {
  value_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), value_);
  return *this;
}

}  // namespace nestgrad
