#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/options.h"
#include "data/dataset.h"
#include "data/origin.h"
#include "data/table/columns.h"

namespace nestgrad {

/// Says where the rows of one of the three sets are read from.
struct DataSource {
  /// The key that gives the path: "data.train", "data.validation" or "data.test".
  std::string key;
  /// If several paths are given, this is only a name for them all.
  std::string path = {};
  /// The path of a separate file of labels, for data that does not hold its labels.
  std::string labels = {};
  /// The range {first, end} of the rows to use, or empty for all rows.
  std::vector<Index> rows = {};
  /// The paths, if there are several, and the names of their sources, if the user gives any.
  std::vector<std::string> paths = {};
  std::vector<std::string> names = {};

  void declare(Options& option, std::string_view help);
};

/// The keys that say how images are read.
struct ImageOptions {
  /// The size to which images are resized: {side} or {height, width}, or empty to keep their size.
  std::vector<Index> size;
  /// The number of channels to which images are converted: 1 or 3, or 0 for no conversion.
  Index channels = 0;
  /// If each row of a table holds an image, this is its {height, width} or {height, width,
  /// channels}. Otherwise it is empty.
  std::vector<Index> table_shape;

  void declare(Options& option);
};

/// The keys that say how a table's file is written. Each is detected unless it is given.
struct TableOptions {
  enum class Header { kDetect, kPresent, kAbsent };
  enum class Decimal { kDetect, kPoint, kComma };

  Header header = Header::kDetect;
  std::string delimiter;
  std::string encoding;
  std::string sheet;
  Decimal decimal = Decimal::kDetect;
  DateOrder date_order = DateOrder::kDetect;
  /// Whether the user gave these keys for the rows to predict, and not for the run's files.
  bool describes_new_rows = false;

  void declare(Options& option);
  /// These return 0 if the key is not given.
  char delimiter_character() const;
  char decimal_mark() const {
    return decimal == Decimal::kDetect ? '\0' : decimal == Decimal::kPoint ? '.' : ',';
  }
};

/// The keys that say how a table of assets is read. Each is detected unless it is given.
struct SeriesOptions {
  enum class Unit { kDetect, kFractions, kPercent };

  /// The column of dates and, in a long table, those of the assets' names and of their values.
  std::string time;
  std::string asset;
  std::string value;
  Unit unit = Unit::kDetect;

  void declare(Options& option);
};

/// What a problem and its model require of the data.
struct DataNeeds {
  /// Whether the rows are prepared for a model that embeds columns. kForTables does so only for
  /// dense, flat rows that are neither sharded nor very wide.
  enum class Embedding { kNever, kForTables, kAlways };

  /// Whether the rows must have class labels.
  bool classes = true;
  /// Whether the problem uses the groups of the training rows.
  bool training_groups = false;
  /// Whether the rows are periods of time and the features are the returns of assets, as
  /// `turn_into_returns` leaves them.
  bool time_series = false;
  /// What the cells of such a series are. If this is not set, it is found from the data.
  std::optional<AssetValues> asset_values = {};
  /// Whether the problem uses only the periods in which every asset has a return.
  bool drops_gaps = false;
  /// Whether the model is convolutional. Images are then scaled by channel and not by pixel,
  /// because a convolution treats all positions alike.
  bool convolutional = false;
  /// Whether the model can take sparse rows.
  bool takes_sparse = false;
  /// If this returns true for the training data, each set keeps its own list of labels, and the
  /// schema has no classes. Few-shot episodes need that.
  std::function<bool(const Dataset&)> own_classes = {};
  /// A problem that holds its own data, and reads no file, describes the data's sizes here for the
  /// user.
  std::string own_data = {};
  Embedding embedding = Embedding::kNever;
  /// The model's kind if it is a module, which may fetch its rows itself; see ExternalRows.
  std::string module = {};
  /// If the problem can train a language model, the tokens in a row of its text. Otherwise 0.
  Index context = 0;
  /// The most tokens that are sampled from each source of such text.
  Index most_tokens = 0;
  /// Whether the problem and the model leave it to data.encoder = "auto" to use an encoder.
  bool welcomes_encoder = false;
  /// Whether the problem uses reviews of the training labels.
  bool reviews = false;
  /// The value of model.device, which an encoder uses too.
  std::string device = "auto";
  /// These are set for the rows that a trained model predicts.
  bool is_for_prediction = false;
  std::vector<std::string> trained_classes = {};

  bool module_reads_text() const { return module.starts_with("hf:"); }
};

/// The `data.*` keys, which say what to load and how to prepare it.
struct DataOptions {
  enum class Outliers { kReplace, kKeep };
  enum class Scaling { kDetect, kPixels, kStandard, kNone, kChannels };
  enum class Placement { kShared, kSharded };

  DataSource train{"data.train"};
  DataSource validation{"data.validation"};
  DataSource test{"data.test"};
  ColumnChoice columns{kLastColumn, "", {}};
  std::vector<std::string> missing;
  bool exact_labels = false;
  /// The share of rows that the hold-out run leaves out. Only problems with classes declare it.
  double holdout = 0;
  /// The paths of filled-in review files. Only a problem that uses reviews declares this.
  std::vector<std::string> reviewed;
  ImageOptions images;
  std::string encoder = "auto";
  TableOptions table;
  SeriesOptions series;
  BadRowPolicy bad_rows = BadRowPolicy::kRefuse;
  Outliers outliers = Outliers::kReplace;
  /// The edition of the rules by which files become features. A stored run keeps its own.
  Index rules = 2;
  Scaling scaling = Scaling::kDetect;
  Placement placement = Placement::kShared;
  DataNeeds needs;
  /// Keeps the bytes of each pipe by its path, so that the data can be read again.
  std::shared_ptr<std::map<std::string, std::string>> piped =
      std::make_shared<std::map<std::string, std::string>>();

  void declare(Options& option);
  /// Declares the keys that exist only for some `needs`.
  void declare_for_needs(Options& option);
  /// The first rules leave dates out, fill missing cells without a flag, and round long codes.
  bool has_first_rules() const { return rules == 1; }
  bool replaces_outliers() const { return outliers == Outliers::kReplace && !has_first_rules(); }
  /// Whether an encoder may turn the rows' content into features.
  bool may_encode() const;
  bool sharded() const { return placement == Placement::kSharded; }
  /// Whether dense rows of this shape are prepared for a model that embeds columns.
  bool embeds(const std::vector<Index>& shape) const;
  /// The same for rows that have been read, whose categories may be expanded already.
  bool embeds(const std::vector<Index>& shape, const Columns& read_as) const {
    return read_as.coded || (embeds(shape) && !read_as.has_levels() && !read_as.has_content());
  }
};

/// Whether the key's value is a file's path, or a list of such paths.
bool is_path_key(std::string_view key);

}  // namespace nestgrad
