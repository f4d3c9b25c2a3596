#include "distributed/memory_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <random>

namespace nestgrad {

MemoryFile::~MemoryFile() {
  if (file_ >= 0) close(file_);
}

std::string MemoryFile::create(std::size_t size) {
  const std::string name = fmt::format("nestgrad-{:08x}", std::random_device()());
  file_ = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (file_ < 0 || ftruncate(file_, static_cast<off_t>(size)) != 0) return {};
  return fmt::format("/proc/{}/fd/{} {}", getpid(), file_, name);
}

bool MemoryFile::accept(const std::string& locator) {
  if (locator.empty()) return false;
  const std::string path = locator.substr(0, locator.find(' '));
  const std::string name = locator.substr(path.size() + 1);
  std::error_code error;  // In another container, the id may be another process's.
  if (std::filesystem::read_symlink(path, error).string().find(name) == std::string::npos) {
    return false;
  }
  file_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
  return file_ >= 0;
}

}  // namespace nestgrad
