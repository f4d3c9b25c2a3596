#pragma once

#include <string>

namespace nestgrad {

/// Memory with no name in any file system: /dev/shm does not limit it, and a kill cannot leak it.
/// Another process reaches it through this one's /proc.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  /// Returns an offer for another process, or nothing if the system refuses.
  std::string create(std::size_t size);
  /// Opens another process's file, if that can be done.
  bool accept(const std::string& offer);
  int descriptor() const { return file_; }

 private:
  int file_ = -1;
};

}  // namespace nestgrad
