#pragma once

#include <string>

#include "data/dataset.h"
#include "data/image/image.h"
#include "data/table/columns.h"

namespace nestgrad {

/// Says how a folder of images is to be read.
struct FolderRequest {
  /// The shape to convert the images to. A dimension of 0 is chosen from the images themselves.
  ImageShape shape;
  /// Whether `shape` was taken from the training rows rather than from the user's settings. If so,
  /// the user is told how many images had to be converted.
  bool follows_training = false;
  /// Whether it is an error if the folder structure does not give clear labels. If not, such rows
  /// are read without labels.
  bool needs_layout = true;
  BadRowPolicy bad_rows = BadRowPolicy::kRefuse;
  /// Says whether images of this usual shape are left to an encoder. They are then not decoded, and
  /// a row has one feature, which is 0.
  std::function<bool(const ImageShape&)> is_for_encoder = {};
  /// Under `data.rules = 1`, a folder's images in other formats are skipped.
  bool only_png_and_jpeg = false;
};

/// Reads all images below a folder, or a single image file, as one row each. The paths
/// below the folder have the form `image`, `class/image` or `task/class/image`. The class becomes
/// the row's label, and the task its group. An image that is skipped is still a row, of zeros.
Dataset read_image_folder(const std::string& path, const FolderRequest& request,
                          const Notify& notify);

/// Reads several such folders as one set, which is called `name`. Its files have their whole paths,
/// and each folder is one of the origin's parts.
Dataset read_image_folders(const std::string& name, const std::vector<std::string>& folders,
                           const FolderRequest& request, const Notify& notify);

/// Gives the rows of a table the pixels of their `files`, which are relative to the table, in place
/// of their features. Images that are left to an encoder are only checked.
void read_images_of_table(Dataset& table, const FolderRequest& request, const Notify& notify);

}  // namespace nestgrad
