#pragma once

#include <memory>

#include "data/data_options.h"
#include "loop/run_options.h"
#include "problems/experiment.h"

namespace nestgrad {

/// Every option of a run, read from the problem's defaults and the given settings, and checked.
struct Configuration {
  /// Throws an InputError at a bad value. Unknown keys are left to `options.refuse_unknown_keys`.
  /// A user's `own` problem takes the place of the built-in ones.
  explicit Configuration(const Settings& given, const ProblemInfo* own = nullptr);

  /// Sets the keys of `settings` that are still "auto". The application must be bound.
  void choose(const Data& loaded, const Notify& notify);

  const ProblemInfo* own;
  std::string problem;
  std::unique_ptr<Application> application;
  /// The defaults, overlaid with the given settings.
  Settings settings;
  Options options;
  RunOptions run;
  DataOptions data;
};

/// The settings for going on from a checkpoint: those it `stored`, where none are `given`.
Settings resumed_settings(Settings stored, const Settings& given);

/// Throws an InputError if the method differs from the one that a checkpoint stored.
void refuse_changed_method(const Settings& stored, const Settings& resolved,
                           const std::string& checkpoint);

}  // namespace nestgrad
