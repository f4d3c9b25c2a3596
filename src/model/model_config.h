#pragma once

#include "data/data.h"
#include "model/classifier.h"

namespace nestgrad {

/// The `model.*` and `augment.*` keys, which every problem that trains a model shares, and the
/// defaults that follow from the model's traits.
class ModelConfig {
 public:
  /// The candidates of a problem that chooses its model from the rows.
  static constexpr const char* kPlainKind = "linear";
  static constexpr const char* kTableKind = "tabular";
  static constexpr Index kUsualFolds = 5;

  /// The arguments are the kinds that `model.kind = "auto"` stands for.
  explicit ModelConfig(std::string for_images = "linear", std::string for_rows = "linear")
      : for_images_(std::move(for_images)), for_rows_(std::move(for_rows)) {}

  /// Returns a problem's defaults, with "auto" added for the keys that `choose_defaults` sets.
  static Settings with_defaults(Settings defaults);

  void declare(Options& option);
  /// Declares the keys of a problem that can cross-fit its model, and that chooses the model from
  /// the rows. That choice is not made if the user gave any of `tuned_keys`, whose values suit one
  /// model only, or chose the solver fmbo or no held-out rows. The model is then linear.
  void declare_with_folds(Options& option, std::initializer_list<const char*> tuned_keys);
  /// Whether `choose_model` has yet to decide the kind.
  bool awaits_choice() const { return chooses_ && ruling_key_.empty(); }
  /// The key whose value has ruled that choice out, if any.
  const std::string& ruling_key() const { return ruling_key_; }
  /// Returns a problem's needs, with those of the model added.
  DataNeeds needs(DataNeeds needs = {}) const;
  /// Returns a copy in which "auto" stands for another convolutional model on images.
  ModelConfig with_image_default(const std::string& kind) const;
  /// Returns a copy in which the kind and the crop are no longer "auto". They depend only on the
  /// shape of the examples, so every rank resolves them alike.
  ModelConfig resolved(const Schema& schema, Index threads) const;

  // The remaining functions are meant for a resolved copy.

  const ModelTraits& traits() const { return options.traits(); }
  bool is_linear() const { return options.is_linear(); }
  bool is_module() const { return options.is_module(); }
  bool is_deep() const { return traits().depth == ModelTraits::Depth::kDeep; }
  bool is_cross_fitted() const { return options.folds > 1; }
  /// The rate of Adam that suits the model.
  double adam_rate() const;
  /// The longest run that early stopping may choose, given the problem's usual length.
  Index most_steps(Index usual) const { return (is_deep() ? 4 : 8) * usual; }
  /// Sets the model's own "auto" keys. `step_rows` is about how many rows a step passes forward and
  /// back, and `evaluation_rows` how many an evaluation passes forward.
  void choose_defaults(Settings& settings, Index step_rows, Index evaluation_rows) const;
  /// Makes the model. Throws an InputError if it cannot take the examples, or cannot fit in memory.
  Classifier classifier(const Schema& schema, Index outputs, const Notify& notify) const;

  /// On a small table, the network is chosen only if its loss is lower by this share.
  double least_gain_of_a_network = 0;
  ModelOptions options;
  Augmentation augmentation;

 private:
  std::string for_images_;
  std::string for_rows_;
  bool kind_is_auto_ = false;
  bool crop_is_auto_ = false;
  bool has_encoder_ = false;
  bool chooses_ = false;
  std::string ruling_key_;
};

/// Throws an InputError if training this model would not fit in memory.
void require_room_to_train(const ModelOptions& options, const Schema& schema, Index outputs);

/// Adam's usual rate, which suits the deep models whatever the data.
inline constexpr double kAdamRate = 1e-3;

/// Chooses `SECTION.scaling`, which is "adam" if `prefers_adam`, and then the step size
/// `SECTION.RATE`: `adam_rate` if the scaling turns out to be Adam's, and otherwise `plain_rate()`.
void choose_scaling(Settings& settings, const std::string& section, bool prefers_adam,
                    const std::string& rate, const std::function<double()>& plain_rate,
                    double adam_rate = kAdamRate);

/// Chooses solver.eta = 1 for fdehbo and fmbo. Their momentum doubles the work of a step, and gains
/// little with a classifier's large batches. The solvers that are defined by their momentum keep
/// it.
void choose_plain_estimates(Settings& settings);

}  // namespace nestgrad
