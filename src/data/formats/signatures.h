#pragma once

#include <string>
#include <string_view>

// Functions that recognize a file's format from its first bytes.

namespace nestgrad {

/// The number of leading bytes that the functions below need in `start`.
inline constexpr std::size_t kSignatureSize = 512;

bool is_png(std::string_view start);
bool is_jpeg(std::string_view start);
/// Returns whether this is an image in a format that nestgrad recognizes but cannot read: BMP, GIF,
/// TIFF, WebP, HEIF or AVIF.
bool is_unread_image(std::string_view start);

/// Throws an InputError if the file is a tar or zip archive, a Python pickle, or an image in an
/// unsupported format. The message tells the user what to do instead.
void refuse_unread_format(std::string_view start, const std::string& source);

}  // namespace nestgrad
