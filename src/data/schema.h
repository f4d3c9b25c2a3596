#pragma once

#include <string>
#include <vector>

#include "checkpoint/snapshot.h"
#include "data/data_options.h"
#include "data/dataset.h"

namespace nestgrad {

/// What was learnt from the training rows, and is needed to treat new rows alike.
struct Schema {
  std::vector<Index> shape;
  Columns columns;
  /// The labels, in the order of their codes.
  std::vector<std::string> classes;
  /// Stands in for a missing value.
  std::vector<float> mean;
  /// A model sees (feature - shift) * scale.
  std::vector<float> shift;
  std::vector<float> scale;
  /// How many training rows lack each feature. It is not stored.
  std::vector<Index> missing = {};

  /// Collective, with each rank's `own` training rows.
  void fit_scaling(Collective& collective, const Dataset& own, DataOptions::Scaling scaling);
  /// Nothing is shifted, so that zeros stay zeros; "standard" divides by each column's largest.
  void fit_sparse_scaling(const Dataset& train, DataOptions::Scaling scaling);
  /// Puts the mean in the place of each missing value, and returns their number.
  Index fill(Dataset& data) const;
  /// The same, with a notice.
  void fill_missing(Dataset& data, const Notify& notify) const;

  void save(Snapshot& snapshot) const;
  static Schema load(const Snapshot& snapshot);
};

void mention_filled(Index count, const std::string& source, const Notify& notify);

/// Whether every feature is a whole number from 0 to 255.
bool fits_bytes(const Dataset& data);
/// Moves the features to `bytes` if they fit.
void store_compactly(Dataset& data);
void store_as_numbers(Dataset& data);

}  // namespace nestgrad
