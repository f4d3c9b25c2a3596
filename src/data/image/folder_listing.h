#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace nestgrad {

/// All that lies below a folder, through links too, but for hidden names and what file managers
/// leave behind. Paths are relative, and sorted bytewise.
struct FolderListing {
  /// All but folders: so also pipes, devices and broken links.
  std::vector<std::string> files;
  std::vector<std::string> folders;
  /// Links to a folder that holds them, which are not followed.
  std::vector<std::string> loops;
};

/// Throws an InputError if a folder cannot be read.
FolderListing list_folder(const Path& root);

}  // namespace nestgrad
