#pragma once

#include <memory>
#include <string>

#include "data/dataset.h"

namespace nestgrad {

bool is_hdf5(const std::string& path);

/// A user's open file. Every call throws an InputError if it does not hold what it should.
class Hdf5Data {
 public:
  explicit Hdf5Data(const std::string& path);
  Hdf5Data(const Hdf5Data&) = delete;
  Hdf5Data& operator=(const Hdf5Data&) = delete;
  ~Hdf5Data();

  /// All rows without their features: `labels` and `groups` if they are there, as numbers or text.
  Dataset outline() const;
  /// Some rows of `features`, and nothing else.
  Dataset features(Index first, Index end) const;

 private:
  struct Open;

  std::string path_;
  std::unique_ptr<Open> open_;
};

}  // namespace nestgrad
