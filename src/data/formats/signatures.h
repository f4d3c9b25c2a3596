#pragma once

#include <string>
#include <string_view>

// Formats, as told from a file's first bytes.

namespace nestgrad {

/// Enough for every test here.
inline constexpr std::size_t kSignatureSize = 512;

bool is_png(std::string_view start);
bool is_jpeg(std::string_view start);
/// BMP, GIF, TIFF, WebP, HEIF or AVIF.
bool is_unread_image(std::string_view start);

/// Throws an InputError that says what to do with an archive, a pickle or an unread image.
void refuse_unread_format(std::string_view start, const std::string& source);

}  // namespace nestgrad
