#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "data/image/image.h"
#include "data/origin.h"
#include "data/table/columns.h"

namespace nestgrad {

/// The names and shapes of a set of images, which are known before any pixels are decoded.
struct ImageHeaders {
  Path folder;
  /// The paths are relative to `folder`, and sorted bytewise.
  std::vector<std::string> files;
  /// The shapes of the images whose headers could be read. The other files are in `bad_rows`.
  std::vector<ImageShape> shapes;
  std::vector<BadRow> bad_rows = {};
};

/// Reads the headers of all images below a folder, or of a single image file. The user
/// is told which files and folders were skipped. Throws an InputError if there is no image.
ImageHeaders read_image_headers(const std::string& path, BadRowPolicy policy,
                                bool only_png_and_jpeg, const Notify& notify);

}  // namespace nestgrad
