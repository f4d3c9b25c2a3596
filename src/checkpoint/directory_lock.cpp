#include "checkpoint/directory_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>
#include <sstream>
#include <thread>

#include "distributed/rank_placement.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Every read and write opens the file again, because NFS guarantees that one host sees another's
// writes only across a close and an open.

std::optional<std::string> read_record(const Path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 512> text{};
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  if (length < 0) return std::nullopt;
  return std::string(text.data(), length);
}

/// Overwrites the old record in place, so that the file is never empty in between, and the write
/// needs no new disk space.
bool write_record(const Path& path, const std::string& record) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool written = write(file, record.data(), record.size()) == std::ssize(record) &&
                       ftruncate(file, std::ssize(record)) == 0;
  return close(file) == 0 && written;
}

/// The job that a record names.
struct Holder {
  explicit Holder(const std::string& record) { std::istringstream(record) >> host >> process; }

  std::string text() const {
    return process.empty() ? "another job"
                           : fmt::format("another job (process {} on {})", process, host);
  }

  std::string host;
  std::string process;
};

/// Throws the error for a directory that cannot be written. A full disk counts as a failure of the
/// run, and any other cause as bad input.
[[noreturn]] void refuse_directory(const Path& directory, int cause) {
  const std::string message =
      fmt::format("cannot write to the directory {}: {}", directory.string(), std::strerror(cause));
  if (cause == ENOSPC || cause == EDQUOT) throw Error(Status::kFailed, message);
  throw InputError(message);
}

}  // namespace

DirectoryLock::DirectoryLock(const Path& directory, LockRules rules)
    : path_(directory / ".lock"), rules_(std::move(rules)) {
  if (rules_.host.empty()) rules_.host = host_name();
  signature_ = fmt::format("{} {} {:08x}\n", rules_.host, getpid(), std::random_device()());

  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) refuse_directory(directory, error.value());
  if (access(directory.c_str(), W_OK) != 0) refuse_directory(directory, errno);
  file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file_ < 0) refuse_directory(directory, errno);
  try {
    acquire();
    renewer_.emplace(std::chrono::duration<double>(rules_.renewal).count(), [this] {
      if (!is_taken_over()) write_record(path_, fmt::format("{}{}\n", signature_, ++renewals_));
    });
  } catch (...) {
    close(file_);
    throw;
  }
}

DirectoryLock::~DirectoryLock() {
  renewer_.reset();
  if (!is_taken_over()) write_record(path_, predecessor_);
  close(file_);
}

void DirectoryLock::acquire() {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_change = start;
  for (;; std::this_thread::sleep_for(20ms)) {
    const bool granted = rules_.flock(file_, LOCK_EX | LOCK_NB) == 0;
    const bool denied = !granted && errno == EWOULDBLOCK;
    const Clock::time_point now = Clock::now();
    const std::string record = read_record(path_).value_or(predecessor_);
    const bool first_sight = predecessor_.empty();
    const bool changed = record != predecessor_;
    if (changed) last_change = now;
    predecessor_ = record;

    // The lock is vacant if there is no record, if its holder was on this host and has released the
    // flock, or if the record has not been renewed for a whole lease.
    const bool vacant = record.empty() || (granted && Holder(record).host == rules_.host) ||
                        now - last_change > rules_.lease;
    if (vacant && !denied) {
      if (!write_record(path_, signature_ + "0\n")) refuse_directory(path_.parent_path(), errno);
      if (granted) return;
      // Without an flock, several jobs may have found the lock vacant at once. The last one to
      // write its record wins, so wait and see whether ours survives.
      std::this_thread::sleep_for(rules_.renewal / 2);
      if (!is_taken_over()) return;
    } else if ((denied || (changed && !first_sight)) && now - start > rules_.patience) {
      throw InputError(fmt::format("the directory {} is in use by {}", path_.parent_path().string(),
                                   Holder(record).text()));
    }
  }
}

bool DirectoryLock::is_taken_over() const {
  return !read_record(path_).value_or(signature_).starts_with(signature_);
}

void DirectoryLock::verify() const {
  if (!is_taken_over()) return;
  throw InputError(fmt::format("the directory {} was taken over by {}",
                               path_.parent_path().string(),
                               Holder(read_record(path_).value_or("")).text()));
}

}  // namespace nestgrad
