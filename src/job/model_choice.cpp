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
  options.needs.reviews = false;
  options.validation.path.clear();
  options.test.path.clear();
  SingleRank alone;
  return load_data(alone, options, {}, ignore_notice);
}

/// Content gets a linear model. If text that the user did not name stands beside other columns, it
/// is left out if the network for tables does clearly better without it.
Settings choose_for_content(const Configuration& configuration, const Data& data,
                            const Notify& notify) {
  constexpr Index kFewestRows = 100;
  const ModelOptions& model = configuration.problem_config->model_config()->options;
  const Columns& columns = data.schema.columns;
  Settings settings = configuration.settings;
  DataOptions without = configuration.data;
  for (Index column = 0; column < std::ssize(columns.roles); ++column) {
    const Index role = columns.roles[column];
    if (role < 0 || columns.input(columns.inputs_of(role).first).part != Columns::Part::kText)
      continue;
    without.columns.ignore.push_back(columns.names.empty() ? std::to_string(column)
                                                           : columns.names[column]);
  }
  const Index texts =
      std::ssize(without.columns.ignore) - std::ssize(configuration.data.columns.ignore);
  const bool is_wanted =
      !without.columns.text.empty() || !is_one_of(without.encoder, {"auto", "none"});
  if (texts > 0 && texts < columns.role_count() && !is_wanted && data.train.rows >= kFewestRows) {
    const std::vector<std::int32_t> labels = configuration.problem_config->targets(data.train);
    const auto losses_of = [&](const char* kind, const Data& own) {
      return cross_validated_losses(model.of_kind(kind, ModelConfig::kUsualFolds), own, labels,
                                    configuration.run.key("choice"));
    };
    without.needs.reviews = false;
    without.validation.path.clear();
    without.test.path.clear();
    SingleRank alone;
    const Data table = load_data(alone, without, {}, ignore_notice);
    if (table.schema.is_embedded() && table.train.labels.codes == data.train.labels.codes) {
      const LossComparison losses(losses_of(ModelConfig::kTableKind, table),
                                  losses_of(ModelConfig::kPlainKind, data));
      if (losses.first_is_clearly_lower()) {
        notify(fmt::format(
            "left the text out: on held-out rows, {} has a loss of {:.3f} without it, and {} of "
            "{:.3f} with it; data.text keeps it",
            ModelConfig::kTableKind, losses.first, ModelConfig::kPlainKind, losses.second));
        settings.set("data.ignore", std::vector<Value>(without.columns.ignore.begin(),
                                                       without.columns.ignore.end()));
        settings.choose("model.kind", ModelConfig::kTableKind);
        settings.choose("model.folds", ModelConfig::kUsualFolds);
      }
    }
  }
  settings.choose("model.kind", ModelConfig::kPlainKind);
  return settings;
}

}  // namespace

Settings choose_model(const Configuration& configuration, const Data& data, const Notify& notify) {
  constexpr Index kFewestRows = 100, kSmallTable = 3000, kRowsForAColumn = 20;
  const ModelConfig& model = *configuration.problem_config->model_config();
  Settings settings = configuration.settings;
  const Index rows = data.train.rows;
  if (data.schema.content.has_features()) return choose_for_content(configuration, data, notify);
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
  const bool wins = comparison.first_is_clearly_lower() &&
                    comparison.first < (1 - model.least_gain_of_a_network) * comparison.second;
  settings.choose("model.kind", wins ? ModelConfig::kTableKind : ModelConfig::kPlainKind);
  notify(fmt::format(
      "chose the model {}: on held-out rows, {} has a loss of {:.3f} and {} of {:.3f}{}",
      settings.text("model.kind"), ModelConfig::kTableKind, comparison.first,
      ModelConfig::kPlainKind, comparison.second,
      wins || comparison.first >= comparison.second ? ""
      : comparison.first_is_clearly_lower()         ? ", which is too small a gain"
                                                    : ", which is within the noise"));
  return settings;
}

}  // namespace nestgrad
