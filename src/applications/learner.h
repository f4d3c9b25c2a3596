#pragma once

#include "applications/classifier.h"
#include "data/data.h"

namespace nestgrad {

/// What every problem that trains a model asks about it: which model, and how its rows are varied.
struct Learner {
  /// A problem's defaults, with the keys that `choose` sets.
  static Settings with_defaults(Settings own);

  void declare(Options& option);
  /// If `model.kind` is "auto", takes the first for images, and the second for flat rows.
  void prefer(const Schema& schema, const std::string& for_images, const std::string& for_rows);
  DataNeeds needs(DataNeeds own = {}) const;
  /// `step_rows` is about how many rows a step takes through the model and back.
  void choose(Settings& settings, const Data& data, Index step_rows) const;

  /// Throws an InputError if the images are too large for it.
  Classifier classifier(const Schema& schema, Index outputs, const Notify& notify) const;

  ModelOptions model;
  Augmentation augmentation;
  bool kind_is_auto = false;
};

/// Adam's usual rate, which suits the convolutional models whatever the data.
inline constexpr double kAdamRate = 1e-3;

/// Sets `SECTION.scaling` to "adam" if it is `wanted`, unless the user chose; and `SECTION.RATE` to
/// the rate that suits the outcome. Returns whether that is Adam's.
bool choose_scaling(Settings& settings, const std::string& section, bool wanted,
                    const std::string& rate, const std::function<double()>& plain_rate,
                    double adam_rate = kAdamRate);

}  // namespace nestgrad
