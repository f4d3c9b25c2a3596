#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "checkpoint/directory_lock.h"
#include "checkpoint/snapshot_file.h"

namespace nestgrad {

struct FoundCheckpoint {
  Path path;
  StoredSnapshot stored;
  /// What is wrong with a newer one that was passed over, if any.
  std::string damage;
};

/// The files of one run.
class RunDirectory {
 public:
  static constexpr const char* kCheckpoint = "checkpoint.h5";
  static constexpr const char* kPreviousCheckpoint = "checkpoint.previous.h5";
  static constexpr const char* kResult = "result.h5";
  static constexpr const char* kConfig = "config.toml";
  static constexpr const char* kMetrics = "metrics.csv";
  static constexpr const char* kSummary = "summary.json";
  static constexpr const char* kReport = "report.html";
  static constexpr const char* kSuspects = "suspects.csv";
  static constexpr const char* kWeights = "weights.csv";

  explicit RunDirectory(Path path) : path_(std::move(path)) {}
  RunDirectory(const RunDirectory&) = delete;
  RunDirectory& operator=(const RunDirectory&) = delete;

  const Path& path() const { return path_; }
  /// Throws an InputError if another job has taken the claimed directory over.
  Path operator/(const char* name) const;

  /// Creates the directory if need be, and locks it until this object or its process ends.
  void claim();
  /// The name of a file there that a run would overwrite; empty if there is none.
  std::string file_of_a_run() const;

  /// Empty if there is no checkpoint file. Throws an InputError if all are damaged.
  std::optional<FoundCheckpoint> newest_checkpoint() const;
  /// The checkpoint that it replaces becomes the previous one, unless that is damaged.
  void write_checkpoint(const Snapshot& checkpoint);
  /// Removes the files of a run that can never finish, unless it has a result.
  void discard() const;

 private:
  void keep_previous_checkpoint() const;

  Path path_;
  std::optional<DirectoryLock> lock_;
  bool wrote_checkpoint_ = false;
};

}  // namespace nestgrad
