#include "job/configuration.h"

#include <fmt/core.h>

#include "base/text.h"
#include "config/toml.h"
#include "job/run_length.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

std::string problem_in(const Settings& given) {
  const Setting* kind = given.find("problem.kind");
  if (kind == nullptr) {
    throw InputError("no problem is named: give one after the command, or set problem.kind");
  }
  return kind->value.kind == Value::Kind::kText ? kind->value.text : to_toml(kind->value);
}

std::unique_ptr<Application> application_for(const std::string& problem, const ProblemInfo* own) {
  if (own == nullptr) return find_problem(problem).make();
  if (problem == own->name) return own->make();
  throw InputError(
      fmt::format("these are the settings of {}, not of {}", quote(problem), quote(own->name)));
}

Settings defaults_of(const Application& application) {
  Settings defaults = application.defaults();
  for (const char* key : {"run.steps", "run.early_stop", "run.epoch_steps"})
    defaults.choose(key, "auto");
  return defaults;
}

/// `base` overlaid with `given`, where "auto" stands for any value that `base` has.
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

Configuration::Configuration(const Settings& given, const ProblemInfo* own)
    : own(own),
      problem(problem_in(given)),
      application(application_for(problem, own)),
      settings(layered(defaults_of(*application), given)),
      options(settings) {
  options("problem.kind", problem, "The problem");
  if (own == nullptr) data.declare(options);
  run.declare(options);
  application->declare(options);
  data.needs = application->needs();
  if (data.needs.classes) data.declare_holdout(options);
  if (data.sharded() && run.cluster.reproducible) {
    options.refuse("data.placement",
                   "cannot go with run.reproducible, since the number of ranks "
                   "decides which rows are summed together");
  }
  if (data.sharded() && data.needs.time_series) {
    options.refuse("data.placement", problem + " needs all its rows on every node");
  }
}

void Configuration::choose(const Data& loaded, const Notify& notify) {
  application->choose(settings);
  const Index batch =
      Configuration(settings, own).options.resolved().find("solver.batch")->value.integer;
  settings.choose("run.epoch_steps", (loaded.train.rows + batch - 1) / batch);
  choose_holdout_and_length(*this, loaded, notify);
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
    // The data is compared by content, so its files may move.
    const bool reads_data = is_within(key, "data") && key != "data.scaling" &&
                            key != "data.shape" && key != "data.holdout" && key != "data.placement";
    if (may_change_on_resume(key) || reads_data) return;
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
