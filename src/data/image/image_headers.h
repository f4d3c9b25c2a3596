#pragma once

#include <string>
#include <vector>

#include "core/files.h"
#include "data/columns.h"
#include "data/image.h"

namespace nestgrad {

/// Images, as their headers describe them.
struct ImageSurvey {
  Path folder;
  /// Relative to the folder, and sorted bytewise.
  std::vector<std::string> files;
  std::vector<ImageShape> shapes;
};

/// Of the PNG and JPEG images below a folder, or of one such file. Notifies of all that it passes
/// over, and throws an InputError if nothing is left.
ImageSurvey survey_images(const std::string& path, const Notify& notify);

}  // namespace nestgrad
