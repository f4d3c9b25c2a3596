#include "job/run_length.h"

#include <algorithm>

#include "job/plan.h"
#include "model/training.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// Such a schedule must know the run's length from the start.
bool has_timed_schedule(const Settings& resolved) {
  return std::ranges::any_of(resolved.entries(), [](const auto& entry) {
    return entry.first.ends_with(".horizon") || entry.first.ends_with(".at");
  });
}

/// Why no twin could train and be scored with these settings; empty if one can.
std::string obstacle_to_holdout(const Settings& settings, const Data& data,
                                Holdout::Source source) {
  try {
    const HoldoutRun holdout(settings, data, source, false);
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

/// Returns whether there is a twin.
bool choose_holdout(Configuration& draft, const Data& data, bool stops_early,
                    const Notify& notify) {
  const SelectionCriterion criterion = draft.application->criterion();
  if (criterion.source == Holdout::Source::kNothing) return false;
  const bool given = draft.options.has("data.holdout");

  const bool guided =
      !criterion.validation_metric.empty() || !(criterion.calibrates || stops_early);
  draft.settings.choose("data.holdout", criterion.has_fair_rows(data) && guided
                                            ? 0
                                            : rounded(Holdout{criterion.source}.usual_share(data)));
  if (draft.settings.find("data.holdout")->value.real == 0) return false;

  const std::string obstacle = obstacle_to_holdout(draft.settings, data, criterion.source);
  if (obstacle.empty()) return true;
  if (given) draft.options.refuse("data.holdout", obstacle);
  notify("no rows are held out: " + obstacle);
  draft.settings.set("data.holdout", 0.0);
  return false;
}

}  // namespace

void choose_holdout_and_length(Configuration& draft, const Data& data, const Notify& notify) {
  const SelectionCriterion criterion = draft.application->criterion();
  const bool given = draft.options.has("run.early_stop");
  const bool wanted = given ? draft.run.early_stop
                            : criterion.most_steps > 0 && !draft.options.has("run.steps") &&
                                  !has_timed_schedule(draft.options.resolved());
  const bool has_holdout = choose_holdout(draft, data, wanted, notify);
  const bool possible = criterion.most_steps > 0 && (has_holdout || data.test_is_held_out ||
                                                     !criterion.validation_metric.empty());
  if (given && wanted && !possible) {
    draft.options.refuse("run.early_stop", "no held-out rows show this run's progress");
  }
  draft.settings.choose("run.early_stop", wanted && possible);
  draft.settings.choose("run.steps",
                        wanted && possible ? criterion.most_steps : criterion.usual_steps);
}

}  // namespace nestgrad
