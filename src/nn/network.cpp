#include "nestgrad/nn/network.h"

#include <fmt/core.h>

#include "base/instructions.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

Network::Network(const Sizes& sizes) : sizes_(sizes) {
  if (sizes.parameters < 1 || sizes.outputs < 1 || sizes.block_rows < 1 || sizes.norm_rows < 1 ||
      sizes.points < 1 || sizes.points > kMaxPoints) {
    throw Error(Status::kFailed,
                fmt::format("a network needs at least 1 of parameters, outputs, block_rows and "
                            "norm_rows, and from 1 to {} points",
                            kMaxPoints));
  }
  choose_instructions();
}

}  // namespace nestgrad
