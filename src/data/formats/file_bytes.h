#pragma once

#include <optional>
#include <string>

#include "base/files.h"

// Helpers that all file formats use: reading, decompression, text decoding and memory checks.

namespace nestgrad {

/// Reads a whole file, and decompresses it if it is gzipped. Throws an InputError if the file
/// cannot be read, or is truncated or damaged.
std::string read_bytes(const Path& path);

/// Returns up to `size` bytes from the start of a file, after decompression. The result is empty
/// unless the file is a regular one, because reading from a pipe would consume its data.
std::string read_start(const Path& path, std::size_t size);

/// Converts text to UTF-8 without a byte-order mark. The input may be UTF-16 with a byte-order mark
/// or UTF-8, and is otherwise taken as Windows-1252. Throws an InputError that names `source` if
/// the bytes are not text.
std::string decode_text(std::string bytes, const std::string& source);

/// Throws an InputError about `what` if `bytes` exceeds this machine's physical memory.
void require_memory(double bytes, const std::string& what);

/// Converts from the iconv `encoding` to UTF-8, or returns nullopt if the bytes are not valid in
/// that encoding. The result may be at most `growth` times as long as the input.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding, std::size_t growth);

}  // namespace nestgrad
