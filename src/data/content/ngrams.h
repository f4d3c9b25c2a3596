#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// Turns texts into sparse TF-IDF features. A text is folded to lower case and split into words.
/// Its n-grams are the words, the pairs of words, and each word's runs of 3 and 4 characters, with
/// the word's ends as characters. An n-gram is known only by its hash. Results store those, so none
/// of this may change.
struct Ngrams {
  struct Entry {
    std::int32_t feature;
    float value;
  };

  /// Keeps the n-grams that are in at least two of the texts, or the `most` commonest of those.
  static Ngrams fit(std::span<const std::string> texts, Index most);

  /// Calls `take` with each text's entries, in the order of the features. A value is (1 + log
  /// count) times the inverse document frequency, and a row has the length 1 unless it is empty.
  void apply(std::span<const std::string> texts,
             const std::function<void(std::span<const Entry>)>& take) const;

  /// Each feature's hash, in rising order, and its inverse document frequency.
  std::vector<Index> hashes;
  std::vector<float> weights;
};

}  // namespace nestgrad
