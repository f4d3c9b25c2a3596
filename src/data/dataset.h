#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "distributed/shared_pages.h"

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

struct Selection;
struct Shard;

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
  Pages<std::uint8_t> bytes;
  Pages<float> numbers;
  Categories labels;
  Categories groups;
  /// Each row's image file, relative to its folder; empty for other formats. Only rank 0 has it.
  std::vector<std::string> files = {};
  /// If set, the features are there instead, and `for_each_block` leads to them.
  std::shared_ptr<const Shard> shard = {};
  /// Only of sparse rows: row r has the `numbers` from `starts[r]` to `starts[r + 1]`, which stand
  /// in these `columns`.
  Pages<Index> starts = {};
  Pages<std::int32_t> columns = {};
  /// If set, the features are those of another set, and `for_each_row` leads to them.
  std::shared_ptr<const Selection> selection = {};

  bool empty() const { return rows == 0; }
  bool sparse() const { return !stored().starts.empty(); }
  /// The set that has the features, and a row's number there.
  const Dataset& stored() const;
  Index stored_row(Index row) const;
  Index width() const;
  /// Of dense rows in memory.
  float at(Index row, Index column, Index width) const {
    return bytes.empty() ? numbers[row * width + column] : bytes[row * width + column];
  }
  Dataset slice(Index first, Index end) const;
  /// Some rows, in rising order, without a copy of their features. It must not outlive this.
  Dataset select(std::vector<Index> chosen) const;
  /// One row's features, wherever they are.
  Dataset features_of(Index row) const;
  /// Calls `visit(block, its first row)` in order, on blocks that have their features in memory.
  /// Not for a selection.
  void for_each_block(const std::function<void(const Dataset&, Index)>& visit) const;
  /// The same by rows: `visit(block, the row's number in the block, its number here)`.
  void for_each_row(const std::function<void(const Dataset&, Index, Index)>& visit) const;
};

struct Selection {
  const Dataset& whole;
  std::vector<Index> rows;
};

inline const Dataset& Dataset::stored() const { return selection ? selection->whole : *this; }
inline Index Dataset::stored_row(Index row) const { return selection ? selection->rows[row] : row; }

/// The features of a data set that is spread over the ranks.
struct Shard {
  /// This rank's rows, which start at row `first` of the set.
  Dataset held;
  Index first = 0;
  /// Reads any rows [first, end) from the file.
  std::function<Dataset(Index, Index)> read;

  bool holds(Index row) const { return row >= first && row < first + held.rows; }
};

/// 0, 1, ..., count - 1.
std::vector<Index> row_numbers(Index count);

}  // namespace nestgrad
