#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace nestgrad {

/// The recursive contents of a folder, with symbolic links followed. Hidden names and file
/// managers' own files, such as Thumbs.db, are left out. Paths are relative to the folder, and
/// sorted bytewise.
struct FolderListing {
  /// Everything that is not a folder, including pipes, devices and broken links.
  std::vector<std::string> files;
  std::vector<std::string> folders;
  /// Links that lead back to a folder that contains them. They are not followed.
  std::vector<std::string> loops;
};

/// Lists everything below `root`. Throws an InputError if a folder cannot be read.
FolderListing list_folder(const Path& root);

}  // namespace nestgrad
