#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace nestgrad {

using Path = std::filesystem::path;

bool file_exists(const Path& path);
/// Throws an InputError such as "cannot read PATH: No such file or directory".
void require_readable_file(const Path& path);

/// Throws an Error such as "cannot write PATH: No space left on device", from errno.
[[noreturn]] void throw_write_error(const Path& path);

/// Makes `path` appear whole or not at all, even across a power cut: `write` fills a temporary file
/// beside it, which is flushed to the disk and renamed. `before_rename` runs in between.
void replace_file(const Path& path, const std::function<void(const Path&)>& write,
                  const std::function<void()>& before_rename = {});
void replace_file(const Path& path, std::string_view content);

/// For a place that the user named: it makes the directories, and writes through a link or a pipe.
void write_output(const Path& path, std::string_view content);

void write_in_place(const Path& path, std::string_view content);
void append_to_file(const Path& path, std::string_view content);

/// A new directory for temporary files, which ends with this object.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace nestgrad
