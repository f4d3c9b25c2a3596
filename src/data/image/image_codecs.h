#pragma once

#include <cstdio>
#include <string>

#include "data/image/image.h"

// Decoders of images. Each function expects `file` to be positioned at its start, and throws
// an InputError that names `source` if the file is damaged. A decoded image is upright and has 1 or
// 3 channels of 8 bits. Transparent pixels are composited on white.

namespace nestgrad {

/// Returns the shape that decode_png would give, but reads only the header.
ImageShape png_shape(std::FILE* file, const std::string& source);
Image decode_png(std::FILE* file, const std::string& source);

/// Returns the shape that decode_jpeg would give, but reads only the header.
ImageShape jpeg_shape(std::FILE* file, const std::string& source);
Image decode_jpeg(std::FILE* file, const std::string& source);

/// Decodes BMP, GIF, TIFF or WebP, of which it takes the first frame or page.
Image decode_other(std::FILE* file, const std::string& source);

}  // namespace nestgrad
