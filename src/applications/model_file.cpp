#include "applications/model_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "applications/scores.h"
#include "applications/tasks.h"
#include "core/text.h"
#include "data/categories.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

Classifier classifier_of(const TrainedModel& model) {
  Classifier classifier(model.options, model.schema,
                        model.sides.empty() ? std::ssize(model.schema.classes) : 1);
  if (classifier.parameter_count() != std::ssize(model.parameters)) {
    throw InputError("the stored parameters do not fit the stored model");
  }
  return classifier;
}

/// The rows of each group; without groups, all rows under the empty name.
std::map<std::string, std::vector<Index>> rows_by_task(const Dataset& data) {
  if (data.groups.empty()) return {{"", row_numbers(data.rows)}};
  std::map<std::string, std::vector<Index>> tasks;
  for (Index row = 0; row < data.rows; ++row)
    tasks[data.groups.names[data.groups.codes[row]]].push_back(row);
  return tasks;
}

}  // namespace

void TrainedModel::save(Snapshot& result) const {
  schema.save(result);
  result.put_text("model/kind", options.kind);
  result.put("model/hidden", options.kind == "mlp" ? options.hidden : std::vector<Index>());
  result.put("model/parameters", parameters);
  result.put_texts("model/sides", sides);
  if (!inner_step) return;
  std::vector<std::string> names;
  std::vector<float> joined;
  for (const auto& [name, own] : tasks) {
    names.push_back(name);
    joined.insert(joined.end(), own.begin(), own.end());
  }
  result.put_scalar("model/inner_step", *inner_step);
  result.put_texts("model/tasks", names);
  result.put("model/task_parameters", joined, {std::ssize(names), std::ssize(parameters)});
}

TrainedModel TrainedModel::load(const Snapshot& result) {
  if (!result.contains("model/kind")) {
    throw InputError("this run has no model to predict with; its answer is weights.csv");
  }
  TrainedModel model{{result.text("model/kind"), result.get<Index>("model/hidden")},
                     Schema::load(result),
                     result.get<float>("model/parameters"),
                     result.texts("model/sides")};
  if (!result.contains("model/inner_step")) return model;
  model.inner_step = result.scalar<double>("model/inner_step");
  const std::vector<std::string> names = result.texts("model/tasks");
  const Index size = std::ssize(model.parameters);
  std::vector<float> joined(names.size() * size);
  result.copy_to("model/task_parameters", ElementType::kFloat,
                 std::as_writable_bytes(std::span(joined)));
  for (Index t = 0; t < std::ssize(names); ++t) {
    model.tasks[names[t]].assign(joined.begin() + t * size, joined.begin() + (t + 1) * size);
  }
  return model;
}

void TrainedModel::adapt(const Dataset& support) {
  if (support.labels.empty()) throw InputError(support.source + " has no labels to adapt to");
  Categories labels = support.labels;
  recode(labels, schema.classes);
  if (const auto unknown = std::ranges::find(labels.codes, Categories::kUnknown);
      unknown != labels.codes.end()) {
    const std::string& name =
        support.labels.names[support.labels.codes[unknown - labels.codes.begin()]];
    throw InputError(
        fmt::format("{} has the label {}, which the model lacks", support.source, quote(name)));
  }
  Classifier classifier = classifier_of(*this);
  const Examples examples{&support, labels.codes};
  const auto shared = Vector<float>::Map(parameters.data(), std::ssize(parameters));
  if (support.groups.empty()) tasks.clear();
  for (const auto& [name, rows] : rows_by_task(support)) {
    const Vector<float> own = adapted(classifier, examples, rows, shared, inner_step.value_or(0));
    (support.groups.empty() ? parameters : tasks[name]).assign(own.begin(), own.end());
  }
}

std::string TrainedModel::predictions_csv(const Dataset& data, const Notify& notify) const {
  Classifier classifier = classifier_of(*this);
  const Index outputs = classifier.outputs();
  std::vector<float> logits(data.rows * outputs);
  std::vector<std::string> unadapted;
  for (const auto& [name, rows] : rows_by_task(data)) {
    const auto task = tasks.find(name);
    if (task == tasks.end() && !tasks.empty()) unadapted.push_back(name);
    const std::vector<float> own =
        classifier.logits(data, rows, (task != tasks.end() ? task->second : parameters).data());
    for (Index i = 0; i < std::ssize(rows); ++i)
      std::copy_n(&own[i * outputs], outputs, &logits[rows[i] * outputs]);
  }
  if (!unadapted.empty()) {
    notify(fmt::format(
        "{} has {}, so the model is not adapted there; --adapt FILE gives it labelled rows",
        data.source,
        data.groups.empty() ? "no groups" : "new tasks (" + quote_some(unadapted) + ")"));
  }

  std::string text = "row,prediction,score\n";
  for (Index row = 0; row < data.rows; ++row) {
    const auto own = std::span(logits).subspan(row * outputs, outputs);
    const auto best = std::max_element(own.begin(), own.end()) - own.begin();
    text += fmt::format("{},{},{}\n", data.first_row + row,
                        csv_cell(sides.empty() ? schema.classes[best] : sides[own[0] > 0 ? 1 : 0]),
                        sides.empty() ? probabilities(own)[best] : sigmoid<double>(own[0]));
  }
  return text;
}

}  // namespace nestgrad
