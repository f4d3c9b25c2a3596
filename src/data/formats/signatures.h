#pragma once

#include <string>
#include <string_view>

// Functions that recognize a file's format from its first bytes.

namespace nestgrad {

/// The number of leading bytes that the functions below need in `start`.
inline constexpr std::size_t kSignatureSize = 512;

/// Returns "bzip2", "xz", "zstd" or "lz4" if the bytes are compressed in that way, and otherwise
/// "".
std::string_view compression_of(std::string_view start);
bool is_zip(std::string_view start);
bool is_parquet(std::string_view start);
/// Returns whether this is Arrow's own format, as a Feather file or as a stream.
bool is_feather(std::string_view start);
bool is_png(std::string_view start);
bool is_jpeg(std::string_view start);
/// Returns whether this is BMP, GIF, TIFF or WebP.
bool is_other_image(std::string_view start);
inline bool is_readable_image(std::string_view start) {
  return is_png(start) || is_jpeg(start) || is_other_image(start);
}
/// Returns whether this is HEIF or AVIF, which nestgrad recognizes but cannot read.
bool is_unread_image(std::string_view start);

/// Throws an InputError if the file is in a format that nestgrad recognizes but does not read, such
/// as a tar archive or a Python pickle. The message tells the user what to do instead.
void refuse_unread_format(std::string_view start, const std::string& source);

}  // namespace nestgrad
