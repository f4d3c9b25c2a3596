#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/interruption.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/nn/network.h"

namespace nestgrad {

using Rows = std::span<const Index>;

/// Rows of a data set, and how a network is to see them.
struct InputBatch {
  // NOLINTBEGIN(google-explicit-constructor)
  /// As they are.
  InputBatch(Rows rows) : rows(rows) {}
  InputBatch(const std::vector<Index>& rows) : rows(rows) {}
  /// Augmented, alike at every point of a step and on any number of ranks.
  InputBatch(const Batch& batch) : rows(batch.rows), noise(batch.key) {}
  // NOLINTEND(google-explicit-constructor)

  Index size() const { return std::ssize(rows); }
  InputBatch with_rows(Rows others) const {
    InputBatch sample = *this;
    sample.rows = others;
    return sample;
  }
  InputBatch with(const Normalization& other) const {
    InputBatch sample = *this;
    sample.normalization = other;
    return sample;
  }

  /// Calls `work(block, position of its first row)`.
  template <class Work>
  void for_each_block(Index block_rows, const Work& work) const {
    for (Index first = 0; first < size(); first += block_rows) {
      interruption_point();
      work(with_rows(rows.subspan(first, std::min(block_rows, size() - first))), first);
    }
  }

  Rows rows;
  /// With a row's number, this fixes its augmentation.
  std::optional<RandomKey> noise;
  /// Applies to every image. Bit 0 mirrors it, bit 1 upends it, and bit 2 swaps a square's axes.
  int orientation = 0;
  Normalization normalization = {};
};

}  // namespace nestgrad
