#pragma once

#include <algorithm>
#include <memory>
#include <new>

#include "nestgrad/nn/matrix.h"

namespace nestgrad {

/// Owns zero-initialized storage for a matrix of floats. Each row starts on a cache line, and is
/// padded to a multiple of kMaxLanes floats.
class Buffer {
 public:
  Buffer(Index rows, Index columns)
      : rows_(rows),
        stride_(padded(columns)),
        data_(static_cast<float*>(operator new(sizeof(float) * rows * stride_, kAlignment))) {
    std::fill_n(data_.get(), rows * stride_, 0.0F);
  }

  float* data() const { return data_.get(); }
  /// Returns a view of the first `columns` columns of every row.
  Matrix left(Index columns) const { return {data_.get(), rows_, columns, stride_}; }
  /// Returns a view of the top left `rows` x `columns` entries.
  Matrix corner(Index rows, Index columns) const { return {data_.get(), rows, columns, stride_}; }

 private:
  static constexpr std::align_val_t kAlignment{sizeof(float) * kMaxLanes};
  struct Release {
    void operator()(float* data) const { operator delete(data, kAlignment); }
  };

  Index rows_;
  Index stride_;
  std::unique_ptr<float, Release> data_;
};

}  // namespace nestgrad
