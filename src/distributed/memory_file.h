#pragma once

#include <string>

namespace nestgrad {

/// An anonymous in-memory file (a memfd) that processes on one node can share. It has no name in
/// any file system, so the size of /dev/shm does not limit it, and a killed process cannot leak it.
/// Other processes open it through the creator's entry in /proc.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  /// Creates the file, and returns a locator with which another process can open it. Returns an
  /// empty string if the system refuses.
  std::string create(std::size_t size);
  /// Opens the file for which another process's `create` returned `locator`. Returns false if that
  /// is not possible.
  bool accept(const std::string& locator);
  int descriptor() const { return file_; }

 private:
  int file_ = -1;
};

}  // namespace nestgrad
