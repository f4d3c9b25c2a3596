#pragma once

#include <string>

#include "data/dataset.h"
#include "data/image/image.h"

namespace nestgrad {

/// Returns one row of an image data set as a base64-encoded PNG of at most 96 x 96 pixels, for the
/// HTML report. Bytes are shown as they are, while floats are rescaled to span black to white. If
/// the image has neither 1 nor 3 channels, only the first is shown.
std::string thumbnail(const Dataset& images, Index row);

/// Returns the image of a row that an encoder has read, at most 96 x 96 pixels large. It is blank
/// if its file can no longer be read.
Image small_picture(const Dataset& data, Index row);
/// Returns such images in a line, as a base64-encoded PNG.
std::string side_by_side(const std::vector<Image>& images);

}  // namespace nestgrad
