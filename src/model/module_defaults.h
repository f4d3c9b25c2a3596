#pragma once

#include "config/settings.h"
#include "model/model.h"

namespace nestgrad {

/// The defaults of training a PyTorch module. Its step may cost a thousand times another module's,
/// so runs are measured in passes over the rows, and not in the fixed steps of the built-in models.
class ModuleDefaults {
 public:
  ModuleDefaults(const Model& model, Index rows);

  /// Whether the module is so large that it is probably pretrained, and needs few passes.
  bool is_large() const { return parameters_ > 5e6; }
  /// Adam's usual rate up to two million parameters. Above that it falls with their number, to the
  /// 3e-5 at which pretrained transformers are commonly trained further.
  double adam_rate() const;
  Index batch() const;
  /// The steps of `batch()` rows that make this many passes, or a third as many for a large module.
  /// Few rows get more passes, since training needs some hundred steps.
  Index steps(double passes) const;

  /// Chooses Adam with `adam_rate()` for the key `SECTION.RATE`, unless the user gave a scaling.
  void choose_adam(Settings& settings, const std::string& section, const std::string& rate) const;

 private:
  double parameters_;
  Index rows_;
};

}  // namespace nestgrad
