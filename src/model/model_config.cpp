#include "model/model_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/formats/file_bytes.h"
#include "model/training.h"

namespace nestgrad {

Settings ModelConfig::with_defaults(Settings own) {
  for (const char* key : {"augment.crop", "data.holdout", "run.metrics_every"})
    own.set(key, "auto");
  return own;
}

void ModelConfig::declare(Options& option) {
  model.declare(option);
  kind_is_auto_ = option.is_automatic("model.kind");
  if (kind_is_auto_) model.kind = for_images_;
  if (const Setting* threads = option.resolved().find("run.threads"))
    model.threads = threads->value.integer;
  augmentation.declare(option);
}

void ModelConfig::settle_kind(const Schema& schema) {
  if (kind_is_auto_ && schema.shape.size() == 1) model.kind = for_rows_;
}

DataNeeds ModelConfig::needs(DataNeeds own) const {
  own.convolutional = model.convolutional();
  own.takes_sparse = (kind_is_auto_ ? for_rows_ : model.kind) == "linear" && !model.needs_body;
  return own;
}

Classifier ModelConfig::classifier(const Schema& schema, Index outputs,
                                   const Notify& notify) const {
  constexpr Index kUsualSide = 32;
  const Volume image = Volume::of(schema.shape);
  if (model.convolutional()) {
    const Architecture body = body_of(model, schema.shape);
    const std::string what =
        fmt::format("{} on images of {} x {}", model.kind, image.height, image.width);
    // The values, their derivatives and the kernels' own room.
    const Index rows = model.block_rows(body) * model.usable_threads();
    require_memory(3.0 * sizeof(float) * body.value_count() * rows,
                   what + ", which data.image_size would shrink,");
    if (const Index times = image.pixels() / (kUsualSide * kUsualSide); times > 4) {
      notify(fmt::format("{} is about {} times slower than with data.image_size = {}", what, times,
                         kUsualSide));
    }
  }
  return {model, schema, outputs, augmentation};
}

void ModelConfig::choose(Settings& settings, const Schema& schema, Index step_rows,
                         Index evaluation_rows) const {
  settings.choose("model.kind", model.kind);
  // The models with batch norm are large enough to learn their images by heart.
  const bool large = body_of(model, schema.shape).statistic_count() > 0;
  const Volume shape = Volume::of(schema.shape);
  settings.choose("augment.crop", large ? std::min(shape.height, shape.width) / 10 : 0);

  // One rank evaluates while the others wait, so that should be a few percent of the work.
  Index every = 100;
  while (model.convolutional() && every * step_rows < 16 * evaluation_rows) every += 100;
  settings.choose("run.metrics_every", every);
}

bool choose_scaling(Settings& settings, const std::string& section, bool wanted,
                    const std::string& rate, const std::function<double()>& plain_rate,
                    double adam_rate) {
  settings.choose(section + ".scaling", wanted ? "adam" : "none");
  const bool adam = settings.find(section + ".scaling")->value.text == "adam";
  settings.choose(section + '.' + rate, adam ? adam_rate : rounded(plain_rate()));
  return adam;
}

void choose_plain_estimates(Settings& settings) {
  const Setting* kind = settings.find("solver.kind");
  if (kind == nullptr || kind->value.is_auto() || kind->value == "fdehbo" || kind->value == "fmbo")
    settings.choose("solver.eta", 1.0);
}

}  // namespace nestgrad
