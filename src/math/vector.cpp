#include "nestgrad/core/vector.h"

#include <fmt/core.h>

#include "nestgrad/core/error.h"

namespace nestgrad::detail {

void throw_wrong_size(Index given, Index wanted) {
  throw Error(
      Status::kFailed,
      fmt::format("wrong size: a vector of {} was written to one of {}{}", given, wanted,
                  wanted == 0
                      ? "; a gradient that is not wanted is empty, so ask wants_x() and wants_y()"
                      : ""));
}

void throw_wrong_index(Index index, Index size) {
  throw Error(
      Status::kFailed,
      size == 0
          ? "an oracle wrote to a derivative that is not wanted; ask wants_x() or wants_y() first"
          : fmt::format("an oracle wrote to entry {} of a vector of {}", index, size));
}

}  // namespace nestgrad::detail
