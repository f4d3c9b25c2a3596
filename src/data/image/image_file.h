#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "data/image/image.h"

namespace nestgrad {

/// Opens a regular file, identifies its format from its first bytes, and decodes it if it is a PNG
/// or JPEG image.
class ImageFile {
 public:
  /// kImage is PNG or JPEG, and kUnreadImage is an image in any other format.
  enum class Content { kImage, kUnreadImage, kOther };

  /// Throws an InputError if the file cannot be opened.
  explicit ImageFile(std::string path);

  /// Classifies the file. Throws an InputError if it has a PNG or JPEG extension but is not an
  /// image at all.
  Content content() const;
  /// These two require `content()` to be kImage. image_codecs.h describes their results.
  ImageShape shape();
  Image decode();

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string start_;
};

/// Returns whether the path has a PNG or JPEG extension, in any letter case.
bool is_named_as_image(const std::string& path);

}  // namespace nestgrad
