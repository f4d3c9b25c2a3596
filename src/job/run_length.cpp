#include "job/guidance.h"

#include <algorithm>

#include "applications/training.h"
#include "job/plan.h"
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
std::string obstacle_to_twin(const Settings& settings, const Data& data, Holdout::Source source) {
  try {
    const Twin twin(settings, data, source, false);
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

/// Returns whether there is a twin.
bool choose_holdout(Configuration& draft, const Data& data, bool stops_early,
                    const Notify& notify) {
  const Judging judging = draft.application->judging();
  if (judging.source == Holdout::Source::kNothing) return false;
  const bool given = draft.options.has("data.holdout");

  const bool guided = !judging.validation_figure.empty() || !(judging.calibrates || stops_early);
  draft.settings.choose("data.holdout", judging.has_fair_rows(data) && guided
                                            ? 0
                                            : rounded(Holdout{judging.source}.usual_share(data)));
  if (draft.settings.find("data.holdout")->value.real == 0) return false;

  const std::string obstacle = obstacle_to_twin(draft.settings, data, judging.source);
  if (obstacle.empty()) return true;
  if (given) draft.options.refuse("data.holdout", obstacle);
  notify("no rows are held out: " + obstacle);
  draft.settings.set("data.holdout", 0.0);
  return false;
}

}  // namespace

void choose_guidance(Configuration& draft, const Data& data, const Notify& notify) {
  const Judging judging = draft.application->judging();
  const bool given = draft.options.has("run.early_stop");
  const bool wanted = given ? draft.run.early_stop
                            : judging.most_steps > 0 && !draft.options.has("run.steps") &&
                                  !has_timed_schedule(draft.options.resolved());
  const bool has_twin = choose_holdout(draft, data, wanted, notify);
  const bool possible = judging.most_steps > 0 &&
                        (has_twin || data.test_is_held_out || !judging.validation_figure.empty());
  if (given && wanted && !possible) {
    draft.options.refuse("run.early_stop", "no held-out rows show this run's progress");
  }
  draft.settings.choose("run.early_stop", wanted && possible);
  draft.settings.choose("run.steps", wanted && possible ? judging.most_steps : judging.usual_steps);
}

}  // namespace nestgrad
