#pragma once

#include <string>
#include <vector>

#include "core/snapshot.h"
#include "data/schema.h"
#include "nn/network.h"

namespace nestgrad {

/// A trained classifier, as result.h5 holds it.
struct TrainedModel {
  ModelOptions options;
  Schema schema;
  std::vector<float> parameters;
  /// Empty if there is an output for each class. Otherwise there is one output, and these are the
  /// names of its negative and its positive side.
  std::vector<std::string> sides = {};

  void save(Snapshot& result) const;
  static TrainedModel load(const Snapshot& result);

  /// The lines of `row,prediction,score`. The score is the probability of the predicted class or,
  /// with one output, of the positive side.
  std::string predictions_csv(const Dataset& data) const;
};

}  // namespace nestgrad
