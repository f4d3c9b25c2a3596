#include "job/model_choice.h"

#include <fmt/core.h>

#include "base/text.h"
#include "data/placement.h"
#include "model/cross_validation.h"
#include "model/model_config.h"

namespace nestgrad {
namespace {

/// Returns the data as a model that embeds nothing takes it.
Data read_plainly(DataOptions options) {
  options.needs.embedding = DataNeeds::Embedding::kNever;
  options.validation.path.clear();
  options.test.path.clear();
  SingleRank alone;
  return load_data(alone, options, {}, ignore_notice);
}

}  // namespace

Settings choose_model(const Configuration& configuration, const Data& data, const Notify& notify) {
  constexpr Index kFewestRows = 100, kSmallTable = 3000, kRowsForAColumn = 20;
  const ModelConfig& model = *configuration.problem_config->model_config();
  Settings settings = configuration.settings;
  const Index rows = data.train.rows;
  if (!data.schema.is_embedded() || rows < kFewestRows) {
    settings.choose("model.kind", ModelConfig::kPlainKind);
    return settings;
  }
  settings.choose("model.folds", ModelConfig::kUsualFolds);
  if (rows > kSmallTable && rows > kRowsForAColumn * data.train.width()) {
    settings.choose("model.kind", ModelConfig::kTableKind);
    return settings;
  }
  const std::vector<std::int32_t> labels = configuration.problem_config->targets(data.train);
  const auto losses_of = [&](const char* kind, const Data& own) {
    const ModelOptions options = model.options.of_kind(kind, ModelConfig::kUsualFolds);
    require_room_to_train(options, own.schema, std::ssize(own.schema.classes));
    return cross_validated_losses(options, own, labels, configuration.run.key("choice"));
  };
  const LossComparison comparison(
      losses_of(ModelConfig::kTableKind, data),
      losses_of(ModelConfig::kPlainKind, read_plainly(configuration.data)));
  const bool wins = comparison.first_is_clearly_lower();
  settings.choose("model.kind", wins ? ModelConfig::kTableKind : ModelConfig::kPlainKind);
  notify(fmt::format(
      "chose the model {}: on held-out rows, {} has a loss of {:.3f} and {} of {:.3f}{}",
      settings.text("model.kind"), ModelConfig::kTableKind, comparison.first,
      ModelConfig::kPlainKind, comparison.second,
      !wins && comparison.first < comparison.second ? ", which is within the noise" : ""));
  return settings;
}

}  // namespace nestgrad
