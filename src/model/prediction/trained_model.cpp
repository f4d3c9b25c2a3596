#include "model/prediction/trained_model.h"

#include <algorithm>

#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

using Part = std::vector<float> FrozenModel::*;

void save_tasks(const TrainedModel& model, Part part, const std::string& name, Snapshot& result) {
  std::vector<float> joined;
  for (const auto& [task, own] : model.tasks) {
    joined.insert(joined.end(), (own.*part).begin(), (own.*part).end());
  }
  result.put(name, joined, {std::ssize(model.tasks), std::ssize(model.shared.*part)});
}

void load_tasks(TrainedModel& model, Part part, const std::string& name, const Snapshot& result) {
  const std::vector<std::string> names = result.texts("model/tasks");
  const Index size = std::ssize(model.shared.*part);
  if (size == 0 || names.empty()) return;
  std::vector<float> joined(names.size() * size);
  result.copy_to(name, ElementType::kFloat, std::as_writable_bytes(std::span(joined)));
  for (Index t = 0; t < std::ssize(names); ++t) {
    (model.tasks[names[t]].*part)
        .assign(joined.begin() + t * size, joined.begin() + (t + 1) * size);
  }
}

}  // namespace

void TrainedModel::save(Snapshot& result) const {
  schema.save(result);
  result.put_text("model/kind", options.kind);
  const bool has_widths =
      options.traits().uses_hidden || (options.is_linear() && options.needs_body);
  result.put("model/hidden", has_widths ? options.hidden : std::vector<Index>());
  if (options.folds > 1) result.put_scalar("model/folds", options.folds);
  result.put("model/parameters", shared.parameters);
  result.put_texts("model/sides", sides);
  if (!sides.empty()) {
    result.put_scalar("model/calibration/slope", calibration.slope);
    result.put_scalar("model/calibration/intercept", calibration.intercept);
    result.put_scalar("model/threshold", calibration.threshold);
  }
  const bool normalizes = !shared.statistics.empty();
  if (normalizes) {
    result.put("model/statistics", shared.statistics);
    result.put_scalar("model/norm_rows", options.norm_rows);
  }
  if (!inner_step) return;
  result.put_scalar("model/inner_step", *inner_step);
  if (ways > 0) return result.put_scalar("model/ways", ways);
  std::vector<std::string> names;
  for (const auto& task : tasks) names.push_back(task.first);
  result.put_texts("model/tasks", names);
  save_tasks(*this, &FrozenModel::parameters, "model/task_parameters", result);
  if (normalizes) save_tasks(*this, &FrozenModel::statistics, "model/task_statistics", result);
}

TrainedModel TrainedModel::load(const Snapshot& result) {
  if (!result.contains("model/kind")) {
    throw InputError(
        "this run has no model to predict with; its answer is weights.csv, or x and y in "
        "result.h5");
  }
  TrainedModel model{{result.text("model/kind"), result.get<Index>("model/hidden")},
                     Schema::load(result),
                     {result.get<float>("model/parameters")},
                     result.texts("model/sides")};
  // A linear model has a hidden width only if it was trained to learn features. The file therefore
  // needs no flag for `needs_body`.
  model.options.needs_body = model.options.is_linear() && !model.options.hidden.empty();
  if (result.contains("model/folds")) model.options.folds = result.scalar<Index>("model/folds");
  if (result.contains("model/threshold")) {
    model.calibration = {result.scalar<double>("model/calibration/slope"),
                         result.scalar<double>("model/calibration/intercept"),
                         result.scalar<double>("model/threshold")};
  }
  if (result.contains("model/statistics")) {
    model.shared.statistics = result.get<float>("model/statistics");
    model.options.norm_rows = result.scalar<Index>("model/norm_rows");
  }
  if (result.contains("model/inner_step")) {
    model.inner_step = result.scalar<double>("model/inner_step");
  }
  if (result.contains("model/ways")) model.ways = result.scalar<Index>("model/ways");
  if (result.contains("model/tasks")) {
    load_tasks(model, &FrozenModel::parameters, "model/task_parameters", result);
    load_tasks(model, &FrozenModel::statistics, "model/task_statistics", result);
  }
  return model;
}

}  // namespace nestgrad
