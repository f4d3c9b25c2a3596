#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "data/dataset.h"
#include "data/table/columns.h"

namespace nestgrad {

struct DataSource {
  /// "data.train", "data.validation" or "data.test".
  std::string key;
  std::string path = {};
  /// A file of labels, where they are not in the data's own.
  std::string labels = {};
  /// Empty, or {first, end}.
  std::vector<Index> rows = {};

  void declare(Options& option, std::string_view help);
};

struct ImageOptions {
  /// What images are resized to: empty, {side} or {height, width}.
  std::vector<Index> size;
  /// What images are converted to: 1, 3, or 0 to leave them.
  Index channels = 0;
  /// Of the images that a flat table's rows hold: empty, {height, width}, or that with channels.
  std::vector<Index> table_shape;

  void declare(Options& option);
};

/// What a problem asks of its data.
struct DataNeeds {
  bool classes = true;
  bool training_groups = false;
  /// Rows over time: a table's date columns are left out, and missing values stay NaN.
  bool time_series = false;
  /// Images are scaled channel by channel, since a convolution treats all places alike.
  bool convolutional = false;
  /// Whether the model can take sparse rows.
  bool takes_sparse = false;
  /// If it holds of the training data, each set keeps labels of its own, and the schema has none.
  std::function<bool(const Dataset&)> own_classes = {};
  /// Set by a problem that holds its own data, and reads no file: its sizes, for a person.
  std::string own_data = {};
};

struct DataOptions {
  enum class Header { kDetect, kPresent, kAbsent };
  enum class Scaling { kDetect, kPixels, kStandard, kNone, kChannels };
  enum class Placement { kShared, kSharded };

  DataSource train{"data.train"};
  DataSource validation{"data.validation"};
  DataSource test{"data.test"};
  ColumnChoice columns{kLastColumn, "", {}};
  std::vector<std::string> missing;
  bool exact_labels = false;
  /// Only where there are classes.
  double holdout = 0;
  ImageOptions images;
  Header header = Header::kDetect;
  Scaling scaling = Scaling::kDetect;
  Placement placement = Placement::kShared;
  DataNeeds needs;

  void declare(Options& option);
  void declare_holdout(Options& option);
  bool sharded() const { return placement == Placement::kSharded; }
};

/// Whether the key's value is a file's path.
bool is_path_key(std::string_view key);

}  // namespace nestgrad
