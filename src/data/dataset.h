#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/origin.h"
#include "distributed/shared_pages.h"

namespace nestgrad {

/// A categorical value, such as a label or a group, for each row: row r has `names[codes[r]]`.
struct Categories {
  /// The code of a row whose value is not in `names`, such as a label that no training row has.
  static constexpr std::int32_t kUnknown = -1;

  std::vector<std::string> names;
  std::vector<std::int32_t> codes;

  bool empty() const { return codes.empty(); }
  /// Returns, for each name, the numbers of the rows that have it.
  std::vector<std::vector<Index>> rows_by_name() const;
};

class ExternalRows;
struct Selection;
struct Shard;

/// A set of examples, with one row each. The features are unscaled; Schema holds the scaling.
///
/// The features are stored in one of five ways:
/// - dense, in `bytes` or `numbers`;
/// - sparse, in `numbers`, `starts` and `columns`;
/// - sharded over the ranks, in `shard`;
/// - in another data set, of which `selection` makes this one a view;
/// - outside the engine, in `external`.
///
/// The labels and groups are always held here, for all rows.
struct Dataset {
  /// The path that the rows were read from.
  std::string source;
  Index rows = 0;
  /// The number in the file of the first row that was read. See `number_of`.
  Index first_row = 0;
  /// The shape of one row: {features}, {height, width} or {height, width, channels}.
  std::vector<Index> shape;
  /// Dense features are in one of these two arrays, in row-major order, and the other is empty. A
  /// missing value is NaN.
  Pages<std::uint8_t> bytes;
  Pages<float> numbers;
  Categories labels;
  Categories groups;
  /// For files of images, each row's file, relative to `origin.image_folder`. It is empty for other
  /// formats, and on all ranks but rank 0.
  std::vector<std::string> files = {};
  /// This is set if the features are sharded. `for_each_block` then gives access to all of them.
  std::shared_ptr<const Shard> shard = {};
  /// Sparse rows are in compressed sparse row (CSR) form. Row r has the values `numbers[k]` at
  /// `columns[k]`, for k in [starts[r], starts[r + 1]). Both arrays are empty for dense rows.
  Pages<Index> starts = {};
  Pages<std::int32_t> columns = {};
  /// This is set in a view made by `select`. `for_each_row` then gives access to the features.
  std::shared_ptr<const Selection> selection = {};
  Origin origin = {};
  std::shared_ptr<ExternalRows> external = {};
  /// On rank 0, the content that gives further features; see Content. It is each row's text, or the
  /// same rows as arrays of pixels, or else `files` that have not been decoded.
  std::vector<std::string> texts = {};
  std::shared_ptr<const Dataset> pictures = {};
  /// With data.holdout_by, a hash of each row's value. The rows of one such unit are never split
  /// between training and scoring.
  std::vector<std::uint64_t> units = {};
  /// With data.time, a number for each row that is larger the later the row is.
  std::vector<double> times = {};

  /// Returns a row's number in its file, which every output gives.
  Index number_of(Index row) const {
    return origin.numbers.empty() ? first_row + row : origin.numbers[row];
  }
  /// Returns "FILE:LINE" or "FILE, row N", for a message.
  std::string place(Index row) const { return origin.place(source, row, number_of(row)); }
  bool has_content() const {
    return !texts.empty() || pictures || (!files.empty() && shape.size() == 1);
  }
  std::string image_path(Index row) const;
  bool empty() const { return rows == 0; }
  bool sparse() const { return !stored().starts.empty(); }
  /// Returns the set that holds the features: the underlying set of a view, and otherwise this one.
  const Dataset& stored() const;
  /// Translates a row number of this set into one of `stored()`.
  Index stored_row(Index row) const;
  /// Returns the number of features in a row.
  Index width() const;
  /// Returns one feature of a dense set that is neither sharded nor a view. The caller passes
  /// `width()`, so that it is not recomputed for every element.
  float at(Index row, Index column, Index width) const {
    return bytes.empty() ? numbers[row * width + column] : bytes[row * width + column];
  }
  /// Returns a copy of the rows [first, end). The set must not be a view. If its features are not
  /// in memory, only the labels and groups are copied.
  Dataset slice(Index first, Index end) const;
  /// Removes the other rows from a set that is in memory. The rows keep their numbers.
  void keep_rows(const std::vector<bool>& is_kept);
  /// Returns a view of the `chosen` rows, which must be in ascending order. The features are not
  /// copied, so the view must not outlive this set.
  Dataset select(std::vector<Index> chosen) const;
  /// Returns a set of one row with that row's features in memory, however this set is stored.
  Dataset features_of(Index row) const;
  /// Calls `visit(block, first)` on consecutive blocks that cover all rows. Each block has its
  /// features in memory, and starts at row `first` of this set. Rows that other ranks hold are read
  /// from the file. This must not be called on a view; use `for_each_row` there.
  void for_each_block(const std::function<void(const Dataset&, Index)>& visit) const;
  /// Calls `visit(block, row_in_block, row)` for each row in order, where `block` holds that row's
  /// features in memory. This works on views too.
  void for_each_row(const std::function<void(const Dataset&, Index, Index)>& visit) const;
};

/// The rows of another data set that a view consists of, in ascending order.
struct Selection {
  const Dataset& whole;
  std::vector<Index> rows;
};

inline const Dataset& Dataset::stored() const { return selection ? selection->whole : *this; }
inline Index Dataset::stored_row(Index row) const { return selection ? selection->rows[row] : row; }

/// This rank's part of a data set whose features are divided among the ranks.
struct Shard {
  /// The rows that this rank keeps in memory. They start at row `first` of the whole set.
  Dataset held;
  Index first = 0;
  /// Reads the rows [first, end) of the whole set from the file, whichever rank holds them.
  std::function<Dataset(Index, Index)> read;

  bool holds(Index row) const { return row >= first && row < first + held.rows; }
};

/// Returns whether every feature is a whole number from 0 to 255.
bool fits_bytes(const Dataset& data);
/// Moves dense features from `numbers` to `bytes`, if they all fit.
void store_compactly(Dataset& data);
/// Moves the features from `bytes` to `numbers`.
void store_as_numbers(Dataset& data);

/// Returns {0, 1, ..., count - 1}.
std::vector<Index> row_numbers(Index count);

}  // namespace nestgrad
