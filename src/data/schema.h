#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/snapshot.h"
#include "data/content/content.h"
#include "data/data_options.h"
#include "data/dataset.h"
#include "data/outliers.h"

namespace nestgrad {

/// The preprocessing that was fitted on the training rows. It is saved with a model, so that new
/// rows can be prepared in the same way.
struct Schema {
  /// The shape of one row as a model takes it, with any flags of missing values.
  std::vector<Index> shape;
  Columns columns;
  /// The class names, indexed by label code.
  std::vector<std::string> classes;
  /// Each feature's training mean, which replaces a missing value.
  std::vector<float> mean;
  /// A model's input is (feature - shift) * scale.
  std::vector<float> shift;
  std::vector<float> scale;
  /// For each feature, the number of training rows in which it is missing. This is neither saved
  /// nor broadcast.
  std::vector<Index> missing = {};
  /// For a model that embeds columns, the quantiles of each feature's scaled values. A categorical
  /// feature has none. The vector is empty for any other model.
  std::vector<std::vector<float>> quantiles = {};
  /// For each bin between two of those, the mean share of that bin that lies below a value.
  std::vector<std::vector<float>> bin_means = {};
  Fences fences = {};
  /// The features that are often missing in the training rows. For each, a row gains a last feature
  /// that is 1 where the value was missing, so that the model can learn from that.
  std::vector<Index> flagged = {};
  /// This is set if the training rows are ExternalRows, to the shape of one of their examples.
  std::optional<std::vector<Index>> external_shape = {};
  Content content = {};

  /// Returns the shape and the width of a row as it is read from a file, before the flags and the
  /// content's features.
  std::vector<Index> read_shape() const {
    return flagged.empty() && !content.has_features() ? shape : std::vector{read_width()};
  }
  Index read_width() const;
  /// Returns a name for every feature, or its number if the data is not a table.
  std::vector<std::string> feature_names() const;
  /// Returns whether a flag shows that this value of a prepared row was missing.
  bool was_filled(const Dataset& data, Index row, Index feature) const;
  bool is_embedded() const { return !quantiles.empty(); }

  /// Chooses `flagged`, adds the flags to `own`, and updates `shape`. All ranks must call it.
  void fit_flags(Collective& collective, Dataset& own);
  /// Appends the flags to rows as they were read.
  void add_flags(Dataset& data) const;
  /// Computes `mean`, `shift`, `scale` and `missing` for dense rows. All ranks must call it, each
  /// with its `own` part of the training rows.
  void fit_scaling(Collective& collective, const Dataset& own, DataOptions::Scaling scaling);
  /// Computes the scaling for sparse rows. Nothing is shifted, so that zeros stay zeros, and
  /// "standard" scaling divides each column by its largest absolute value.
  void fit_sparse_scaling(const Dataset& train, DataOptions::Scaling scaling);
  /// Replaces each missing value in `data` by the feature's mean, and returns how many there were.
  /// For a model that embeds columns, they stay missing.
  Index fill(Dataset& data) const;
  /// Prepares rows other than the training rows, as they were read: it replaces outliers, adds the
  /// flags and fills in missing values, with notices.
  void prepare(Dataset& data, Fences::Use use, const Notify& notify);

  void save(Snapshot& snapshot) const;
  static Schema load(const Snapshot& snapshot);
};

/// Tells the user that `count` missing values were filled in, unless `count` is 0.
void mention_filled(Index count, const std::string& source, const Schema& schema,
                    const Notify& notify);

}  // namespace nestgrad
