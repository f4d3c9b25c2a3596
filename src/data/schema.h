#pragma once

#include <string>
#include <vector>

#include "core/snapshot.h"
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

  void fit_scaling(const Dataset& train, DataOptions::Scaling scaling);
  void fill_missing(Dataset& data, const Notify& notify) const;

  void save(Snapshot& snapshot) const;
  static Schema load(const Snapshot& snapshot);
};

/// Moves the features to `bytes` if every one is a whole number from 0 to 255.
void store_compactly(Dataset& data);

}  // namespace nestgrad
