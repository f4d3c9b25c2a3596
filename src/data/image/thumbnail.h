#pragma once

#include <string>

#include "data/dataset.h"

namespace nestgrad {

/// A small PNG file of one image, in base 64. Bytes are shown as they are, and other numbers are
/// stretched from black to white. Of two, or more than three, channels it shows the first.
std::string thumbnail(const Dataset& images, Index row);

}  // namespace nestgrad
