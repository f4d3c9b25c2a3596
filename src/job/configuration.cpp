#include "job/configuration.h"

#include <fmt/core.h>

#include "base/text.h"
#include "config/toml.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

/// Returns the problem that problem.kind names. With a user's problem, that key must be its name.
const ProblemDescription& problem_in(const Settings& given,
                                     const ProblemDescription* user_problem) {
  const Setting* kind = given.find("problem.kind");
  if (kind == nullptr) {
    throw InputError("no problem is named: give one after the command, or set problem.kind");
  }
  const std::string name =
      kind->value.kind == Value::Kind::kText ? kind->value.text : to_toml(kind->value);
  if (user_problem == nullptr) return find_problem(name);
  if (name == user_problem->name) return *user_problem;
  throw InputError(fmt::format("these are the settings of {}, not of {}", quote(name),
                               quote(user_problem->name)));
}

Settings defaults_of(const ProblemDescription& problem) {
  Settings defaults = problem.defaults;
  for (const char* key : {"run.steps", "run.early_stop", "run.epoch_steps"}) {
    defaults.choose(key, "auto");
  }
  return defaults;
}

/// Returns `base` overlaid with `given`. A key that is given as "auto" keeps its value from `base`,
/// if it has one there.
Settings layered(Settings base, const Settings& given) {
  Settings chosen = given;
  for (const auto& [key, setting] : given.entries()) {
    const Setting* fallback = base.find(key);
    if (setting.value.is_auto() && fallback != nullptr) chosen.replace_value(key, fallback->value);
  }
  base.overlay(chosen);
  return base;
}

}  // namespace

Configuration::Configuration(const Settings& given, const ProblemDescription* user_problem)
    : problem(problem_in(given, user_problem)),
      is_user_problem(user_problem != nullptr),
      settings(layered(defaults_of(problem), given)),
      options(settings),
      problem_config(problem.make_config()) {
  declare_all();
  for (const Options::Declaration& option : options.declarations()) {
    if (option.automatic) automatic_keys.push_back(option.key);
  }
}

void Configuration::complete(Settings chosen) {
  settings = std::move(chosen);
  options = Options(settings);
  declare_all();
}

void Configuration::declare_all() {
  std::string name = problem.name;
  options("problem.kind", name, "The problem");
  if (!is_user_problem) data.declare(options);
  run.declare(options);
  problem_config->declare(options);
  data.needs = problem_config->needs();
  data.declare_for_needs(options);
  if (data.sharded() && run.cluster.reproducible) {
    options.refuse("data.placement",
                   "cannot go with run.reproducible, since the number of ranks "
                   "decides which rows are summed together");
  }
  if (data.sharded() && data.needs.time_series) {
    options.refuse("data.placement", problem.name + " needs all its rows on every node");
  }
}

Settings resumed_settings(Settings stored, const Settings& given) {
  stored.erase("run.time_limit");
  const Setting* steps = given.find("run.steps");
  if (steps != nullptr && !steps->value.is_auto()) stored.erase("run.early_stop");
  return layered(std::move(stored), given);
}

void refuse_changed_method(const Settings& stored, const Settings& resolved,
                           const std::string& checkpoint) {
  const auto compare = [&](const std::string& key) {
    // The keys that locate and parse the data may change, since the loaded rows are compared by
    // their fingerprints.
    const bool reads_data = is_within(key, "data") && key != "data.scaling" &&
                            key != "data.shape" && key != "data.holdout" && key != "data.placement";
    if (may_change_on_resume(key) || reads_data || is_path_key(key)) return;
    const Setting *before = stored.find(key), *now = resolved.find(key);
    if (before == nullptr || (now != nullptr && before->value == now->value)) return;
    throw InputError(fmt::format(
        "{} was written with {} = {}, not {}; a run goes on only with the same method", checkpoint,
        key, to_toml(before->value), now != nullptr ? to_toml(now->value) : "unset"));
  };
  compare("problem.kind");
  compare("solver.kind");
  for (const auto& entry : stored.entries()) {
    const std::string& key = entry.first;
    compare(key);
    if (resolved.find(key + ".kind") != nullptr && stored.find(key + ".kind") == nullptr) {
      throw InputError(
          fmt::format("{} was written with a constant {}, not a schedule; a run goes on "
                      "only with the same method",
                      checkpoint, key));
    }
  }
}

}  // namespace nestgrad
