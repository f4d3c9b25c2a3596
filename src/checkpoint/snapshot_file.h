#pragma once

#include <functional>
#include <string>

#include "base/files.h"
#include "checkpoint/snapshot.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// The version of the file format. When a stored name or its meaning changes, increase this number,
/// and make read_snapshot convert older files.
inline constexpr Index kFormatVersion = 2;

/// Thrown for a file that is truncated or corrupt, or that nestgrad did not write.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// A snapshot that was read from a file, with the file's attributes.
struct StoredSnapshot {
  /// The kind of file: "checkpoint", "result", "search" or "trial".
  std::string kind;
  Index format_version = kFormatVersion;
  Snapshot content;
};

/// Writes `content` as an HDF5 file with one dataset for each array. The file is replaced
/// atomically (see replace_file), and `before_rename` is called just before that happens.
void write_snapshot(const Path& path, const std::string& kind, const Snapshot& content,
                    const std::function<void()>& before_rename = {});

/// Reads a file that write_snapshot wrote, and verifies the checksum of its whole content. Throws
/// DamagedFile if the file is damaged. Throws an InputError if it is missing, has a newer format,
/// or is not of the given `kind`. An empty `kind` accepts any.
StoredSnapshot read_snapshot(const Path& path, const std::string& kind = {});

}  // namespace nestgrad
