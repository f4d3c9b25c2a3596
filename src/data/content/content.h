#pragma once

#include <string>

#include "data/content/ngrams.h"

namespace nestgrad {

/// Says how a row's content, which is its text or its image, becomes features. They follow all the
/// other features, and are added last, after those have been prepared.
struct Content {
  enum class Method { kNone, kNgrams, kEncoder, kModule };

  Method method = Method::kNone;
  /// The number of the features. With kModule there are none, since the model reads the text.
  Index width = 0;
  /// The encoder's name, with its revision.
  std::string encoder = {};
  /// This is not sent to the other ranks.
  Ngrams ngrams = {};

  bool has_features() const { return width > 0; }
};

}  // namespace nestgrad
