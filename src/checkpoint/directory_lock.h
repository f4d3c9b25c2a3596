#pragma once

#include <sys/file.h>

#include <chrono>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/periodic_timer.h"

namespace nestgrad {

/// The timings and system calls that a DirectoryLock uses. Only tests change them.
struct LockRules {
  /// How long to wait for a holder that is alive before giving up. Waiting helps because the ranks
  /// of a killed mpirun keep running for a moment.
  std::chrono::milliseconds patience{5000};
  /// How often the holder rewrites its record.
  std::chrono::milliseconds renewal{1000};
  /// If a record has not changed for this long, its holder is considered dead.
  std::chrono::milliseconds lease{10000};
  int (*flock)(int file, int operation) = ::flock;
  /// The host name to record. If it is empty, this machine's name is used.
  std::string host = {};
};

/// Keeps other jobs out of a directory. A job that is killed never leaves the lock stuck.
///
/// Among the processes of one host, an flock on the file `.lock` decides. But some file systems
/// have no flock, and on others it does not work across hosts. So the holder also keeps renewing a
/// record in that file, and a new job takes over only if the record is gone or has stopped
/// changing. The clocks of different hosts are never compared.
class DirectoryLock {
 public:
  /// Acquires the lock, and creates the directory if necessary. Throws an InputError if the
  /// directory is in use or cannot be written.
  explicit DirectoryLock(const Path& directory, LockRules rules = {});
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  /// Releases the lock, and restores the previous content of the lock file, so that a job that is
  /// refused later in its start-up leaves the directory unchanged.
  ~DirectoryLock();

  /// Makes the destructor leave the lock file empty. Otherwise it could restore a dead job's
  /// record, and the next job would have to wait for that lease to expire.
  void forget_predecessor() { predecessor_.clear(); }
  /// Returns true if another job has taken the lock, which can happen while this job is suspended.
  /// If the lock file cannot be read, it returns false.
  bool is_taken_over() const;
  /// Throws an InputError if another job has taken the lock.
  void verify() const;

 private:
  void acquire();

  Path path_;
  LockRules rules_;
  int file_ = -1;
  /// The first line of the record, which identifies this lock uniquely. The second line counts the
  /// renewals.
  std::string signature_;
  /// The content of the lock file before this lock was acquired.
  std::string predecessor_;
  long renewals_ = 0;
  std::optional<PeriodicTimer> renewer_;
};

}  // namespace nestgrad
