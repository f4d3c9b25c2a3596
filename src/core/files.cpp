#include "core/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

bool flush_to_disk(const Path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool flushed = fsync(file) == 0 || errno == EINVAL;  // Some file systems cannot.
  close(file);
  return flushed;
}

}  // namespace

void throw_write_error(const Path& path) {
  throw Error(Status::kFailed, fmt::format("cannot write {}: {}", path.string(),
                                           errno != 0 ? std::strerror(errno) : "unknown cause"));
}

void replace_file(const Path& path, const std::function<void(const Path&)>& write,
                  const std::function<void()>& before_rename) {
  const Path temporary = path.string() + ".partial";
  std::error_code ignored;
  std::filesystem::remove(temporary, ignored);
  try {
    write(temporary);
    if (!flush_to_disk(temporary)) throw_write_error(path);
    if (before_rename) before_rename();
    if (std::rename(temporary.c_str(), path.c_str()) != 0) throw_write_error(path);
  } catch (...) {
    std::filesystem::remove(temporary, ignored);
    throw;
  }
  flush_to_disk(std::filesystem::absolute(path).parent_path());
}

void replace_file(const Path& path, std::string_view content) {
  replace_file(path, [&](const Path& temporary) { append_to_file(temporary, content); });
}

void append_to_file(const Path& path, std::string_view content) {
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file == nullptr) throw_write_error(path);
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (std::fclose(file) != 0 || !written) throw_write_error(path);
}

}  // namespace nestgrad
