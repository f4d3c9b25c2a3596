#include "job/automatic_settings.h"

#include <algorithm>

#include "model/training.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

/// A step or cosine schedule must know the run's length from the start, so it rules out stopping
/// early.
bool has_timed_schedule(const Settings& resolved) {
  return std::ranges::any_of(resolved.entries(), [](const auto& entry) {
    return entry.first.ends_with(".horizon") || entry.first.ends_with(".at");
  });
}

void choose_epoch(const Configuration& draft, Settings& settings, Index training_rows) {
  const Setting* chosen = settings.find("solver.batch");
  const bool is_chosen = chosen != nullptr && !chosen->value.is_auto();
  const Index batch = (is_chosen ? settings : draft.resolved()).integer("solver.batch");
  settings.choose("run.epoch_steps", (training_rows + batch - 1) / batch);
}

/// Rows are held out unless the user's own files can both score the answer and guide the run.
/// Returns whether there is a hold-out run, which the plan then holds.
bool choose_holdout(const Configuration& draft, Settings& settings, Plan& plan, bool stops_early,
                    const Notify& notify) {
  const SelectionCriterion criterion = plan.experiment().criterion();
  if (criterion.source == Holdout::Source::kNothing) return false;

  const bool needs_guidance = criterion.calibrates || stops_early;
  const bool files_suffice = criterion.has_fair_rows(plan.data()) &&
                             (!needs_guidance || !criterion.validation_metric.empty());
  settings.choose("data.holdout",
                  files_suffice ? 0 : rounded(Holdout{criterion.source}.usual_share(plan.data())));
  if (settings.number("data.holdout") == 0) return false;

  try {
    plan.hold_out(settings.number("data.holdout"));
  } catch (const InputError& obstacle) {
    if (draft.options.has("data.holdout")) draft.options.refuse("data.holdout", obstacle.what());
    notify(std::string("no rows are held out: ") + obstacle.what());
    settings.set("data.holdout", 0.0);
    return false;
  }
  return true;
}

void choose_holdout_and_length(const Configuration& draft, Settings& settings, Plan& plan,
                               const Notify& notify) {
  const SelectionCriterion criterion = plan.experiment().criterion();
  const bool given = draft.options.has("run.early_stop");
  const bool wanted = given ? draft.run.early_stop
                            : criterion.most_steps > 0 && !draft.options.has("run.steps") &&
                                  !has_timed_schedule(draft.resolved());
  const bool has_holdout = choose_holdout(draft, settings, plan, wanted, notify);
  const bool possible = criterion.most_steps > 0 && (has_holdout || plan.data().test_is_held_out ||
                                                     !criterion.validation_metric.empty());
  if (given && wanted && !possible) {
    draft.options.refuse("run.early_stop", "no held-out rows show this run's progress");
  }
  settings.choose("run.early_stop", wanted && possible);
  settings.choose("run.steps", wanted && possible ? criterion.most_steps : criterion.usual_steps);
}

}  // namespace

Settings choose_automatic_settings(const Configuration& draft, Settings settings, Plan& plan,
                                   const Notify& notify) {
  plan.experiment().choose_defaults(settings);
  choose_epoch(draft, settings, plan.data().train.rows);
  choose_holdout_and_length(draft, settings, plan, notify);
  return settings;
}

}  // namespace nestgrad
