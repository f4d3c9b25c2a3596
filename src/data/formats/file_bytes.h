#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace nestgrad {

/// A whole file, unpacked if it is gzipped. Throws an InputError if it is cut short or damaged.
std::string read_bytes(const Path& path);

/// Up to `size` bytes from the start of what read_bytes gives. Empty for all but a regular file,
/// since looking would drain a pipe.
std::string read_start(const Path& path, std::size_t size);

/// Text in UTF-8, from UTF-8, from UTF-16 with a byte-order mark, or else from Windows-1252.
/// Throws an InputError that names `source` if the bytes are not text.
std::string decode_text(std::string bytes, const std::string& source);

/// Throws an InputError if `bytes` are more than this machine's memory.
void require_memory(double bytes, const std::string& what);

/// Nothing if the bytes are not in that encoding. The text may be `growth` times as long.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding, std::size_t growth);

}  // namespace nestgrad
