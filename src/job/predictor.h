#pragma once

#include "base/files.h"
#include "data/data_options.h"
#include "model/prediction/trained_model.h"

namespace nestgrad {

/// A finished run's model, with its way of reading files.
class Predictor {
 public:
  /// Takes a result.h5. The `overrides` may describe the new files: data.header and data.missing.
  Predictor(const Path& result, const Settings& overrides, Notify notify);

  /// For maml: adapts to the labelled rows of this file.
  void adapt(const std::string& path);
  Dataset read(const std::string& path, bool labelled = false) const;
  const TrainedModel& model() const { return model_; }

 private:
  Notify notify_;
  TrainedModel model_;
  DataOptions options_;
};

}  // namespace nestgrad
