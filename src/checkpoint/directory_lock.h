#pragma once

#include <sys/file.h>

#include <chrono>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/periodic_timer.h"

namespace nestgrad {

/// What a lock takes from its surroundings. Only tests change it.
struct LockRules {
  /// How long a newcomer waits for a live holder: the ranks of a killed mpirun outlive it.
  std::chrono::milliseconds patience{5000};
  std::chrono::milliseconds renewal{1000};
  /// A record that has not changed for so long is that of a dead job.
  std::chrono::milliseconds lease{10000};
  int (*flock)(int file, int operation) = ::flock;
  /// Empty for this machine's name.
  std::string host = {};
};

/// Keeps other jobs out of a directory, and is never left stuck by a kill.
///
/// An flock on the file `.lock` settles it among the processes of one host. Some file systems have
/// no flock, and on others it does not reach across hosts. So the holder also keeps renewing a
/// record in that file, and a newcomer takes over only once the record is gone or stands still.
/// No two hosts' clocks are compared.
class DirectoryLock {
 public:
  /// Creates the directory if need be. Throws an InputError if it is in use or cannot be written.
  explicit DirectoryLock(const Path& directory, LockRules rules = {});
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  /// Puts back the bytes that it found in the file, so that a refused job leaves no trace.
  ~DirectoryLock();

  /// Leaves the file empty at the end instead, so that the next job need not wait out a dead one.
  void forget_predecessor() { predecessor_.clear(); }
  /// Another job may take over while this one is suspended. An unreadable file is no proof of it.
  bool is_taken_over() const;
  /// Throws an InputError if one has.
  void verify() const;

 private:
  void acquire();

  Path path_;
  LockRules rules_;
  int file_ = -1;
  /// The record's first line, which is this lock's alone. The second counts the renewals.
  std::string signature_;
  std::string predecessor_;
  long renewals_ = 0;
  std::optional<PeriodicTimer> renewer_;
};

}  // namespace nestgrad
