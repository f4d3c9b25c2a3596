#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/data_options.h"
#include "problems/description.h"

namespace nestgrad {

/// Every option of a run, read from the given settings over the problem's defaults, and checked.
///
/// A run makes one before it loads any data, so that a bad key is refused at once. The keys that
/// are "auto" hold placeholders until `complete` brings the values that were chosen from the data.
/// Experiments refer to it, so it cannot be copied or moved.
class Configuration {
 public:
  /// Throws an InputError at a bad value. Unknown keys are left to `options.refuse_unknown_keys`.
  /// A `user_problem` takes the place of the built-in ones, and must outlive this object.
  explicit Configuration(const Settings& given, const ProblemDescription* user_problem = nullptr);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;

  /// Replaces `settings` by `chosen`, which adds values to them, and reads every option again in
  /// place. References to the members stay valid.
  void complete(Settings chosen);

  /// Builds the problem's experiment. This object and the data must outlive it.
  std::unique_ptr<Experiment> make_experiment(const Data& loaded, const Notify& notify) const {
    return problem.make_experiment(*problem_config, loaded, run, notify);
  }
  /// Returns the value of every key, as config.toml records it.
  const Settings& resolved() const { return options.resolved(); }

  const ProblemDescription& problem;
  /// Whether the problem is a user's, which reads no data files.
  const bool is_user_problem;
  /// The problem's defaults, overlaid with the given settings.
  Settings settings;
  /// The declaration of each key, with its value.
  Options options;
  RunOptions run;
  DataOptions data;
  const std::unique_ptr<ProblemConfig> problem_config;
  /// The keys that were "auto" at first, in the order of their declarations.
  std::vector<std::string> automatic_keys;

 private:
  void declare_all();
};

/// Returns the settings of a resumed run: the checkpoint's `stored` ones, overlaid with the `given`
/// ones. The stored time limit is dropped, and so is the stored run.early_stop if a number of steps
/// is given.
Settings resumed_settings(Settings stored, const Settings& given);

/// Throws an InputError if `resolved` differs from the settings that a checkpoint stored, in any
/// key that would make it another method.
void refuse_changed_method(const Settings& stored, const Settings& resolved,
                           const std::string& checkpoint);

}  // namespace nestgrad
