#include "model/module_defaults.h"

#include <algorithm>
#include <cmath>

#include "model/model_config.h"
#include "model/training.h"

namespace nestgrad {

ModuleDefaults::ModuleDefaults(const Model& model, Index rows)
    : parameters_(static_cast<double>(model.parameter_count())), rows_(rows) {}

double ModuleDefaults::adam_rate() const {
  return rounded(std::clamp(kAdamRate * 2e6 / parameters_, 3e-5, kAdamRate));
}

Index ModuleDefaults::batch() const { return is_large() ? 32 : rows_ < 10000 ? 64 : 128; }

Index ModuleDefaults::steps(double passes) const {
  constexpr Index kFewestInAPass = 60;
  const auto in_a_pass = static_cast<double>(std::max(rows_ / batch(), kFewestInAPass));
  return std::llround(in_a_pass * passes / (is_large() ? 3 : 1));
}

void ModuleDefaults::choose_adam(Settings& settings, const std::string& section,
                                 const std::string& rate) const {
  settings.choose(section + ".scaling", "adam");
  if (settings.text(section + ".scaling") == "adam")
    settings.choose(section + '.' + rate, adam_rate());
}

}  // namespace nestgrad
