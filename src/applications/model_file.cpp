#include "applications/model_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "applications/classifier.h"
#include "applications/scores.h"
#include "core/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

void TrainedModel::save(Snapshot& result) const {
  schema.save(result);
  result.put_text("model/kind", options.kind);
  result.put("model/hidden", options.kind == "mlp" ? options.hidden : std::vector<Index>());
  result.put("model/parameters", parameters);
  result.put_texts("model/sides", sides);
}

TrainedModel TrainedModel::load(const Snapshot& result) {
  return {{result.text("model/kind"), result.get<Index>("model/hidden")},
          Schema::load(result),
          result.get<float>("model/parameters"),
          result.texts("model/sides")};
}

std::string TrainedModel::predictions_csv(const Dataset& data) const {
  Classifier classifier(options, schema, sides.empty() ? std::ssize(schema.classes) : 1);
  if (classifier.parameter_count() != std::ssize(parameters)) {
    throw InputError("the stored parameters do not fit the stored model");
  }
  const std::vector<float> logits = classifier.logits(data, parameters.data());
  std::string text = "row,prediction,score\n";
  for (Index row = 0; row < data.rows; ++row) {
    const auto own = std::span(logits).subspan(row * classifier.outputs(), classifier.outputs());
    const auto best = std::max_element(own.begin(), own.end()) - own.begin();
    text += fmt::format("{},{},{}\n", data.first_row + row,
                        csv_cell(sides.empty() ? schema.classes[best] : sides[own[0] > 0 ? 1 : 0]),
                        sides.empty() ? probabilities(own)[best] : sigmoid<double>(own[0]));
  }
  return text;
}

}  // namespace nestgrad
