#include "storage/run_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "core/text.h"
#include "storage/snapshot_file.h"

namespace nestgrad {
namespace {

namespace fs = std::filesystem;

bool is_sound_checkpoint(const Path& path) {
  try {
    read_snapshot(path, "checkpoint");
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

RunDirectory::~RunDirectory() {
  if (lock_ >= 0) close(lock_);
}

void RunDirectory::claim() {
  if (lock_ >= 0) return;
  std::error_code error;
  fs::create_directories(path_, error);
  if (!error) lock_ = open((path_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    throw InputError(fmt::format("cannot write to the directory {}: {}", path_.string(),
                                 error ? error.message() : std::strerror(errno)));
  }
  // The ranks of a killed mpirun outlive it by a second or two. A file system that has no locks
  // fails with another error, and goes unguarded.
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw InputError(fmt::format("the directory {} is in use by another job", path_.string()));
    }
    std::this_thread::sleep_for(20ms);
  }
}

std::string RunDirectory::file_of_a_run() const {
  for (const char* name : {kCheckpoint, kPreviousCheckpoint, kResult, kSummary, kMetrics, kSuspects,
                           kWeights, kConfig}) {
    if (file_exists(path_ / name)) return name;
  }
  return {};
}

std::optional<FoundCheckpoint> RunDirectory::newest_checkpoint() const {
  std::vector<std::string> damage;
  for (const char* name : {kCheckpoint, kPreviousCheckpoint}) {
    const Path file = path_ / name;
    if (!file_exists(file)) continue;
    try {
      return FoundCheckpoint{file, read_snapshot(file, "checkpoint"), join(damage)};
    } catch (const DamagedFile& error) {
      damage.emplace_back(error.what());
    }
  }
  if (damage.empty()) return std::nullopt;
  throw InputError("no sound checkpoint is left: " + join(damage, "; "));
}

void RunDirectory::write_checkpoint(const Snapshot& checkpoint) {
  const bool keep = wrote_checkpoint_ || is_sound_checkpoint(path_ / kCheckpoint);
  write_snapshot(path_ / kCheckpoint, "checkpoint", checkpoint, [&] {
    if (keep) keep_previous_checkpoint();
  });
  wrote_checkpoint_ = true;
}

void RunDirectory::discard() const {
  if (file_exists(path_ / kResult)) return;
  std::error_code ignored;
  for (const char* name : {kCheckpoint, kPreviousCheckpoint, kSummary, kMetrics, kConfig})
    fs::remove(path_ / name, ignored);
}

/// Through a second name where the file system allows it, so that checkpoint.h5 is never absent.
void RunDirectory::keep_previous_checkpoint() const {
  const Path newest = path_ / kCheckpoint, second_name = path_ / "checkpoint.previous.h5.partial";
  std::error_code error;
  fs::remove(second_name, error);
  fs::create_hard_link(newest, second_name, error);
  fs::rename(error ? newest : second_name, path_ / kPreviousCheckpoint, error);
  fs::remove(second_name, error);
}

}  // namespace nestgrad
