#include "job/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace nestgrad {
namespace {

using Role = Phase::Role;

std::string held_out_name(std::string_view metric) {
  if (metric.starts_with("test_")) metric.remove_prefix(std::string_view("test_").size());
  return "held_out_" + std::string(metric);
}

/// A twin's validation rows need not be the run's.
Metrics on_held_out_rows(Metrics metrics) {
  std::erase_if(metrics,
                [](const Metric& metric) { return metric.name.starts_with("validation_"); });
  return metrics;
}

}  // namespace

Plan::Plan(const Configuration& configuration, const Data& data, bool evaluates,
           const Notify& notify)
    : configuration_(configuration),
      data_(data),
      evaluates_(evaluates),
      experiment_(configuration.make_experiment(data, notify)) {}

void Plan::hold_out(double share) {
  const Holdout holdout{experiment_->criterion().source, share};
  auto run = std::make_unique<HoldoutRun>(
      HoldoutRun{holdout.split(data_, configuration_.run.key("holdout"), evaluates_)});
  run->experiment = configuration_.make_experiment(run->data, ignore_notice);
  holdout_ = std::move(run);
}

const HoldoutRun* Plan::holdout() {
  if (!holdout_ && configuration_.data.holdout > 0) hold_out(configuration_.data.holdout);
  return holdout_.get();
}

std::vector<Phase> Plan::make_phases() {
  std::vector<Phase> phases = experiment_->make_phases();
  if (holdout() != nullptr) add_holdout_phases(phases);
  if (configuration_.run.early_stop) {
    const SelectionCriterion criterion = experiment_->criterion();
    std::ranges::find(phases, Role::kMain, &Phase::role)->plateau =
        Plateau{progress_metric(), criterion.least_gain, criterion.usual_steps / 2};
  }
  return phases;
}

/// With a test file, the twin only guides the main phase. Without one it gives every score, so the
/// baselines are its own.
void Plan::add_holdout_phases(std::vector<Phase>& phases) {
  std::vector<Phase> holdout_phases = holdout_->experiment->make_phases();
  for (std::size_t i = 0; i < holdout_phases.size(); ++i) {
    Phase& holdout = holdout_phases[i];
    if (holdout.role > Role::kMain && !data_.test.empty()) break;
    if (holdout.role == Role::kBaseline) {
      holdout.evaluate = [own = holdout.evaluate] { return on_held_out_rows(own()); };
      phases[i] = std::move(holdout);
      continue;
    }
    if (holdout.evaluate) phases[i].evaluate = joined_evaluation(phases[i], holdout);
    holdout.evaluate = {};
    holdout.counted = false;
    if (holdout.streams.empty()) holdout.streams = holdout.name;
    holdout.name.insert(0, "twin_");
    if (holdout.role == Role::kMain) holdout.role = Role::kHoldout, holdout.follows_main = true;
    phases.push_back(std::move(holdout));
  }
  std::ranges::stable_sort(phases, {}, &Phase::role);
}

std::function<Metrics()> Plan::joined_evaluation(const Phase& own, const Phase& holdout) const {
  if (!data_.test.empty()) {
    return
        [own = own.evaluate, holdout = holdout.evaluate, metric = experiment_->criterion().metric] {
          Metrics metrics = own();
          if (const std::optional<double> value = find_metric(holdout(), metric)) {
            metrics.push_back({held_out_name(metric), *value});
          }
          return metrics;
        };
  }
  return [own = own.evaluate, holdout = holdout.evaluate, validates = !data_.validation.empty()] {
    Metrics metrics = on_held_out_rows(holdout());
    for (const Metric& metric : validates ? own() : Metrics()) {
      if (!find_metric(metrics, metric.name)) metrics.push_back(metric);
    }
    return metrics;
  };
}

/// Never one of a test file.
std::string Plan::progress_metric() const {
  const SelectionCriterion criterion = experiment_->criterion();
  if (!criterion.validation_metric.empty()) return criterion.validation_metric;
  return data_.test.empty() || data_.test_is_held_out ? criterion.metric
                                                      : held_out_name(criterion.metric);
}

std::string Plan::holdout_note() const {
  const SelectionCriterion criterion = experiment_->criterion();
  const Dataset& donor = Holdout{criterion.source}.donor(data_);
  return fmt::format(
      "The answer is fitted on all rows. {} a hold-out run that left out {} of the {}.",
      data_.test.empty() ? "There is no test file, so the test figures are those of"
                         : held_out_name(criterion.metric) + " is that of",
      with_commas(holdout_->data.test.rows),
      count_of(donor.rows, &donor == &data_.train ? "training row" : "validation row"));
}

Findings Plan::conclude() {
  const SelectionCriterion criterion = experiment_->criterion();
  Findings findings = experiment_->conclude(holdout_ ? holdout_->experiment.get() : nullptr);
  if (holdout_) {
    findings.notes.insert(findings.notes.begin(), holdout_note());
  } else if (criterion.source != Holdout::Source::kNothing && !criterion.has_fair_rows(data_)) {
    findings.notes.emplace_back(
        "Scores on rows that trained a model flatter it; --test FILE gives fair ones.");
  }
  return findings;
}

}  // namespace nestgrad
