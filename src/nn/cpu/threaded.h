#pragma once

#include <memory>
#include <vector>

#include "nn/network.h"

namespace nestgrad {

/// Splits each block among copies of a network, with a thread for each. They must take one point in
/// a pass. A block that has anchors must fit one copy.
std::unique_ptr<Network> make_threaded(std::vector<std::unique_ptr<Network>> copies);

}  // namespace nestgrad
