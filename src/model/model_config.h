#pragma once

#include "data/data.h"
#include "model/classifier.h"

namespace nestgrad {

/// What every problem that trains a model asks about it: which model, and how its rows are varied.
class ModelConfig {
 public:
  /// What "auto" means for `model.kind`.
  explicit ModelConfig(std::string for_images = "linear", std::string for_rows = "linear")
      : for_images_(std::move(for_images)), for_rows_(std::move(for_rows)) {}

  /// A problem's defaults, with the keys that `choose` sets.
  static Settings with_defaults(Settings own);

  void declare(Options& option);
  DataNeeds needs(DataNeeds own = {}) const;
  /// Resolves "auto". Needed only where the two kinds are not both "linear".
  void settle_kind(const Schema& schema);
  /// The most steps that a run may take of its own accord.
  Index most_steps(Index usual) const { return (model.convolutional() ? 4 : 8) * usual; }
  /// Takes about how many rows a step passes forward and back, and an evaluation forward.
  void choose(Settings& settings, const Schema& schema, Index step_rows,
              Index evaluation_rows) const;
  /// Throws an InputError if the images are too large for it.
  Classifier classifier(const Schema& schema, Index outputs, const Notify& notify) const;

  ModelOptions model;
  Augmentation augmentation;

 private:
  std::string for_images_;
  std::string for_rows_;
  bool kind_is_auto_ = false;
};

/// Adam's usual rate, which suits the convolutional models whatever the data.
inline constexpr double kAdamRate = 1e-3;

/// Sets `SECTION.scaling` to "adam" if it is `wanted`, unless the user chose; and `SECTION.RATE` to
/// the rate that suits the outcome. Returns whether that is Adam's.
bool choose_scaling(Settings& settings, const std::string& section, bool wanted,
                    const std::string& rate, const std::function<double()>& plain_rate,
                    double adam_rate = kAdamRate);

/// Sets solver.eta = 1 for fdehbo and fmbo, in which tracking doubles the work and gains little
/// with a classifier's large batches. The solvers that are defined by their momentum keep it.
void choose_plain_estimates(Settings& settings);

}  // namespace nestgrad
