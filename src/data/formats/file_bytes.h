#pragma once

#include <string>

#include "base/files.h"

// Reading files, whether they are compressed or not.

namespace nestgrad {

/// Reads a whole file, and unpacks it if it is compressed by gzip, bzip2, xz, zstd or lz4. Throws
/// an InputError if the file cannot be read, is truncated or damaged, or is too large.
std::string read_bytes(const Path& path);

/// Returns up to `size` bytes from the start of a file, unpacked if it is gzipped. The result is
/// empty unless the file is a regular one, because reading from a pipe would consume its data.
std::string read_start(const Path& path, std::size_t size);

/// Throws an InputError about `what` if it unpacks to more than a third of the memory. The rest is
/// needed for the rows that are made of those bytes.
void require_room_to_unpack(double bytes, const std::string& what);

}  // namespace nestgrad
