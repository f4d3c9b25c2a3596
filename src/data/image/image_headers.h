#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "data/image/image.h"
#include "data/table/columns.h"

namespace nestgrad {

/// Images, as their headers describe them.
struct ImageHeaders {
  Path folder;
  /// Relative to the folder, and sorted bytewise.
  std::vector<std::string> files;
  std::vector<ImageShape> shapes;
};

/// Of the PNG and JPEG images below a folder, or of one such file. Notifies of all that it passes
/// over, and throws an InputError if nothing is left.
ImageHeaders read_image_headers(const std::string& path, const Notify& notify);

}  // namespace nestgrad
