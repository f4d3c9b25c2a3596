#include "job/predictor.h"

#include "checkpoint/snapshot_file.h"
#include "data/reader.h"
#include "job/provenance.h"

namespace nestgrad {
namespace {

/// Returns the options with which the run read its data, so that new files are parsed in the same
/// way. data.header is reset, since it described only the run's own files.
DataOptions reading_options(const Snapshot& result, const Settings& overrides) {
  Settings settings = stored_settings(result);
  settings.erase("data.header");
  settings.overlay(overrides);
  Options options(settings);
  auto data = read_options<DataOptions>(options);
  for (const auto& [key, setting] : overrides.entries()) {
    if (key != "data.header" && key != "data.missing") {
      options.refuse(key, "predict takes only data.header and data.missing");
    }
  }
  return data;
}

}  // namespace

Predictor::Predictor(const Path& result, const Settings& overrides, Notify notify)
    : notify_(std::move(notify)) {
  const Snapshot content = read_snapshot(result, "result").content;
  model_ = TrainedModel::load(content);
  options_ = reading_options(content, overrides);
}

void Predictor::adapt(const std::string& path) {
  if (!model_.inner_step) throw InputError("--adapt needs a run of maml");
  model_.adapt(read(path, true));
}

Dataset Predictor::read(const std::string& path, bool labelled) const {
  DataOptions options = options_;
  options.needs = {.classes = labelled, .training_groups = model_.inner_step.has_value()};
  Dataset rows =
      Reader(options, notify_, model_.schema.columns, model_.schema.shape).read({"DATA", path});
  model_.schema.fill_missing(rows, notify_);
  return rows;
}

}  // namespace nestgrad
