#pragma once

#include <string>

#include "data/dataset.h"
#include "data/image/image.h"
#include "data/table/columns.h"

namespace nestgrad {

struct FolderRequest {
  ImageShape shape;
  /// Whether `shape` is the training rows', and so not what the user asked of these images.
  bool follows_training = false;
  /// Whether to refuse a layout that gives no clear labels; else such rows have none.
  bool needs_layout = true;
};

/// Reads `image`, `class/image` or `task/class/image` below a folder, or a single image.
Dataset read_image_folder(const std::string& path, const FolderRequest& request,
                          const Notify& notify);

}  // namespace nestgrad
