#pragma once

#include <cstdint>
#include <fstream>
#include <functional>
#include <span>
#include <string>

#include "base/files.h"
#include "nestgrad/core/index.h"

namespace nestgrad {

/// Keeps an encoder's features on disk, by a hash of the text or the image that they belong to.
///
/// The folder is under NESTGRAD_CACHE, or else under nestgrad/features in the user's cache. Each
/// process appends to a file of its own, so no lock is needed. A file has the number of features
/// and then records of a key, a checksum and the features. A record that was cut or damaged is
/// ignored.
class FeatureCache {
 public:
  explicit FeatureCache(const std::string& encoder);

  /// Calls `take(key, features)` for each sound record, which may repeat a key.
  void read(const std::function<void(std::uint64_t, std::span<const float>)>& take) const;
  /// Appends a record. A failure only makes `has_failed` true.
  void add(std::uint64_t key, std::span<const float> features);
  void flush() { file_.flush(); }

  bool has_failed() const { return file_.fail(); }
  const Path& folder() const { return folder_; }

 private:
  Path folder_;
  std::ofstream file_;
};

}  // namespace nestgrad
