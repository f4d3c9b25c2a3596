#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/snapshot.h"
#include "model/model.h"
#include "model/prediction/calibration.h"
#include "nn/model_options.h"

namespace nestgrad {

struct Predictions {
  std::vector<std::string> labels;
  /// The probability of the predicted class or, with one output, of the positive side.
  std::vector<double> scores;
  /// Row after row, of each class or side. A few-shot model has none, since its classes vary.
  std::vector<double> probabilities;
};

/// A trained classifier, as result.h5 holds it.
struct TrainedModel {
  ModelOptions options;
  Schema schema;
  FrozenModel shared;
  /// Empty if there is an output for each class. Otherwise there is one output, and these are the
  /// names of its negative and its positive side.
  std::vector<std::string> sides = {};
  /// Of that one output.
  Calibration calibration = {};
  /// For a model that adapts to tasks: the size of that step, and its outcome for each known task.
  std::optional<double> inner_step = {};
  std::map<std::string, FrozenModel> tasks = {};
  /// Above 0 for a few-shot model, which has this many outputs, and no classes until it is adapted.
  Index ways = 0;
  /// The classes that it then has, for each task. They are not stored.
  std::map<std::string, std::vector<std::string>> task_classes = {};

  void save(Snapshot& result) const;
  static TrainedModel load(const Snapshot& result);

  /// Adapts to each group of labelled rows. If they have no groups, they are all one task, which is
  /// then the only one.
  void adapt(const Dataset& support);

  Predictions predict(const Dataset& data, const Notify& notify) const;
  /// What the shared model's last layer sees, row after row.
  std::vector<float> features(const Dataset& data) const;
};

}  // namespace nestgrad
