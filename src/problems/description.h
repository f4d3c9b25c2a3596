#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/notify.h"
#include "data/data.h"
#include "loop/run_options.h"
#include "problems/experiment.h"
#include "solvers/catalog.h"

namespace nestgrad {

class ModelConfig;

/// The values of one problem's keys: its own, its model's and its solvers'.
class ProblemConfig {
 public:
  virtual ~ProblemConfig() = default;

  /// Declares each key, and so reads and checks its value. It is called before the data is loaded,
  /// and once more when the "auto" keys have been chosen.
  virtual void declare(Options& option) = 0;
  /// Says what the loader must provide, such as labels or groups.
  virtual DataNeeds needs() const = 0;
  /// Returns null if the problem trains no model.
  virtual const ModelConfig* model_config() const { return nullptr; }
  /// The labels that the model will learn, by which a model is chosen.
  virtual std::vector<std::int32_t> targets(const Dataset& train) const {
    return train.labels.codes;
  }
};

/// What is known of a problem before any run. It has no state, so all runs share it.
struct ProblemDescription {
  std::string name;
  /// The question that it answers, for `nestgrad list`.
  std::string summary;
  /// This decides which solvers fit.
  Nesting nesting = Nesting::kBilevel;
  /// The problem's own default for any key, with "auto" for those that are chosen from the data.
  Settings defaults;
  std::function<std::unique_ptr<ProblemConfig>()> make_config;
  /// Takes a config from `make_config` that has been declared.
  std::function<std::unique_ptr<Experiment>(const ProblemConfig&, const Data&, const RunOptions&,
                                            const Notify&)>
      make_experiment;
};

/// Describes a problem whose keys are a `Config`, and whose experiment is an `ExperimentType`.
template <class Config, class ExperimentType>
ProblemDescription describe_problem(std::string name, std::string summary, Nesting nesting,
                                    Settings defaults) {
  return {std::move(name),
          std::move(summary),
          nesting,
          std::move(defaults),
          [] { return std::make_unique<Config>(); },
          [](const ProblemConfig& config, const Data& data, const RunOptions& run,
             const Notify& notify) {
            return std::make_unique<ExperimentType>(dynamic_cast<const Config&>(config), data, run,
                                                    notify);
          }};
}

}  // namespace nestgrad
