// Frozen pretrained networks that turn texts or images into features. The Python package provides
// them, and any other program has none.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/notify.h"
#include "data/image/image.h"

namespace nestgrad {

class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual void add_text(const std::string& text) = 0;
  virtual void add_image(const Image& image) = 0;
  /// Returns the features of all that was added since the last call, row after row.
  virtual std::vector<float> take_features() = 0;
};

struct EncoderLibrary {
  /// Returns the name of an encoder with its revision, as in "hf:NAME@REVISION". `texts` is a
  /// sample, and is empty for images. For "auto" it chooses one, or returns "none" if it can get
  /// none.
  std::function<std::string(const std::string& name, const std::vector<std::string>& texts,
                            const Notify&)>
      resolve;
  std::function<std::unique_ptr<Encoder>(const std::string& resolved, const std::string& device)>
      open;
};

/// Its functions are empty unless the Python package has set them.
inline EncoderLibrary& encoder_library() {
  static EncoderLibrary library;
  return library;
}

}  // namespace nestgrad
