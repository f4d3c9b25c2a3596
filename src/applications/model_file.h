#pragma once

#include <map>
#include <optional>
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
  /// For a model that adapts to tasks: the size of that step, and its outcome for each known task.
  std::optional<double> inner_step = {};
  std::map<std::string, std::vector<float>> tasks = {};

  void save(Snapshot& result) const;
  static TrainedModel load(const Snapshot& result);

  /// Adapts to each group of labelled rows. If they have no groups, they are all one task, which is
  /// then the only one.
  void adapt(const Dataset& support);

  /// The lines of `row,prediction,score`. The score is the probability of the predicted class or,
  /// with one output, of the positive side.
  std::string predictions_csv(const Dataset& data, const Notify& notify) const;
};

}  // namespace nestgrad
