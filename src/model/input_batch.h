#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/interruption.h"
#include "math/device_vectors.h"
#include "nestgrad/core/batch.h"
#include "nestgrad/nn/network.h"

namespace nestgrad {

using Rows = std::span<const Index>;

/// The rows to pass through a model, with the augmentation and the batch normalization to apply.
struct InputBatch {
  // NOLINTBEGIN(google-explicit-constructor)
  /// A plain list of rows is not augmented.
  InputBatch(Rows rows) : rows(rows) {}
  InputBatch(const std::vector<Index>& rows) : rows(rows) {}
  /// A solver's minibatch is augmented. Each row gets the same augmentation at every point that a
  /// step evaluates, and on any number of ranks.
  InputBatch(const Batch& batch) : rows(batch.rows), noise(batch.key) {}
  // NOLINTEND(google-explicit-constructor)

  Index size() const { return std::ssize(rows); }
  /// Returns a function that gives the RowContext::noise of a row.
  auto noise_of_rows() const {
    return [is_noisy = noise.has_value(), key = noise.value_or(RandomKey()).child("context")](
               Index row) { return is_noisy ? Random(key, row).bits() | 1U : 0; };
  }
  InputBatch with_rows(Rows others) const {
    InputBatch batch = *this;
    batch.rows = others;
    return batch;
  }
  InputBatch with(const Normalization& other) const {
    InputBatch batch = *this;
    batch.normalization = other;
    return batch;
  }

  /// Splits the rows into blocks of at most `block_rows`, and calls `work(block, position of the
  /// block's first row)` for each.
  template <class Work>
  void for_each_block(Index block_rows, const Work& work) const {
    const DeviceScope on_device;
    const auto rows_from = [&](Index first) {
      return first < size() ? rows.subspan(first, std::min(block_rows, size() - first)) : Rows();
    };
    for (Index first = 0; first < size(); first += block_rows) {
      interruption_point();
      InputBatch block = with_rows(rows_from(first));
      block.upcoming = rows_from(first + block_rows);
      work(block, first);
    }
  }

  Rows rows;
  /// The rows of the next block, which can be loaded while this one is worked on.
  Rows upcoming = {};
  /// This key and a row's number determine the row's augmentation and dropout. Without a key there
  /// is neither.
  std::optional<RandomKey> noise;
  /// The orientation of all images. Bit 0 mirrors them left to right, bit 1 turns them upside down,
  /// and bit 2 transposes them if they are square.
  int orientation = 0;
  Normalization normalization = {};
};

}  // namespace nestgrad
