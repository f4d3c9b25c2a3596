#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nestgrad/core/index.h"

namespace nestgrad {

/// A label or group for each row, as a position in `names`.
struct Categories {
  /// The code of a label that training never saw.
  static constexpr std::int32_t kUnknown = -1;

  std::vector<std::string> names;
  std::vector<std::int32_t> codes;

  bool empty() const { return codes.empty(); }
  /// The rows of each name.
  std::vector<std::vector<Index>> rows_by_name() const;
};

/// Rows as they were read, before scaling.
struct Dataset {
  /// The file, for messages.
  std::string source;
  Index rows = 0;
  /// The number that row 0 has in the file.
  Index first_row = 0;
  /// Of one row: {features}, {height, width} or {height, width, channels}.
  std::vector<Index> shape;
  /// The features are in one of these two, row after row. A missing number is NaN.
  std::vector<std::uint8_t> bytes;
  std::vector<float> numbers;
  Categories labels;
  Categories groups;
  /// Each row's image file, relative to its folder; empty for other formats. Only rank 0 has it.
  std::vector<std::string> files = {};

  bool empty() const { return rows == 0; }
  Index width() const;
  float at(Index row, Index column, Index width) const {
    return bytes.empty() ? numbers[row * width + column] : bytes[row * width + column];
  }
  Dataset slice(Index first, Index end) const;
  /// The features of some rows.
  Dataset pick(const std::vector<Index>& picked) const;
};

/// 0, 1, ..., count - 1.
std::vector<Index> row_numbers(Index count);

}  // namespace nestgrad
