#pragma once

#include <string>

#include "data/dataset.h"

namespace nestgrad {

/// Returns one row of an image data set as a base64-encoded PNG of at most 96 x 96 pixels, for the
/// HTML report. Bytes are shown as they are, while floats are rescaled to span black to white. If
/// the image has neither 1 nor 3 channels, only the first is shown.
std::string thumbnail(const Dataset& images, Index row);

}  // namespace nestgrad
