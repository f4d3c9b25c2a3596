#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "data/image/image.h"

namespace nestgrad {

/// A regular file that may hold an image.
class ImageFile {
 public:
  enum class Content { kImage, kUnreadImage, kOther };

  /// Throws an InputError if the file cannot be opened.
  explicit ImageFile(std::string path);

  /// kImage is PNG or JPEG. Throws an InputError if the name promises one of those, and the file is
  /// no image at all.
  Content content() const;
  /// For kImage; see image_codecs.h.
  ImageShape shape();
  Image decode();

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string start_;
};

/// Whether the extension is one of PNG's or JPEG's.
bool is_named_as_image(const std::string& path);

}  // namespace nestgrad
