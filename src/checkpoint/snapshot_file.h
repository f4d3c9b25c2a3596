#pragma once

#include <functional>
#include <string>

#include "base/files.h"
#include "checkpoint/snapshot.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// Raise it, and migrate older files in read_snapshot, when a stored name or meaning changes.
inline constexpr Index kFormatVersion = 1;

/// A file that is cut short, corrupted or not ours.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

struct StoredSnapshot {
  /// "checkpoint", "result", "search" or "trial".
  std::string kind;
  Index format_version = kFormatVersion;
  Snapshot content;
};

/// Writes an HDF5 file atomically (see replace_file), with a dataset for each array.
void write_snapshot(const Path& path, const std::string& kind, const Snapshot& content,
                    const std::function<void()>& before_rename = {});

/// Verifies every byte of content. Throws DamagedFile, or an InputError if the file is missing, of
/// a newer format, or not of `kind` (unless that is empty).
StoredSnapshot read_snapshot(const Path& path, const std::string& kind = {});

}  // namespace nestgrad
