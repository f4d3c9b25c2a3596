#pragma once

#include <cstdio>
#include <string>

#include "data/image/image.h"

// Each function reads a file from its start, and throws an InputError that names `source` if it is
// damaged. An image is upright, has 1 or 3 channels of 8 bits, and is white where transparent.

namespace nestgrad {

/// From the header alone.
ImageShape png_shape(std::FILE* file, const std::string& source);
Image decode_png(std::FILE* file, const std::string& source);

/// From the header alone.
ImageShape jpeg_shape(std::FILE* file, const std::string& source);
Image decode_jpeg(std::FILE* file, const std::string& source);

}  // namespace nestgrad
