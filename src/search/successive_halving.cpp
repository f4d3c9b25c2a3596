#include "search/successive_halving.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.h"
#include "distributed/failure.h"
#include "report/summary.h"

namespace nestgrad {

SuccessiveHalving::SuccessiveHalving(SearchSpace space, Settings settings,
                                     const TuningData& tuning_data, Index candidates, Adjust adjust)
    : space_(std::move(space)),
      settings_(std::move(settings)),
      tuning_data_(tuning_data),
      adjust_(std::move(adjust)),
      candidates_(candidates),
      rounds_(std::max<Index>(1, std::bit_width(static_cast<std::size_t>(candidates - 1)))) {
  if (settings_.find("data.holdout") != nullptr) settings_.set("data.holdout", 0.0);
  settings_.set("run.baselines", false);
}

bool SuccessiveHalving::run_rounds(std::span<SuccessiveHalving> searches, TrialStore& store,
                                   const ProblemDescription* user_problem) {
  const TuningData& tuning_data = searches[0].tuning_data_;
  for (Index round = 0; round <= searches[0].rounds_; ++round) {
    std::vector<Trial> trials;
    for (const SuccessiveHalving& search : searches) search.add_trials(round, user_problem, trials);
    const auto validate = [&](const Trial& /*trial*/, const TrialResult& result) {
      // A candidate may diverge or miss a problem's limit, and then merely ranks last. But if the
      // defaults of the only search are refused as bad input, that is an error.
      if (round == 0 && searches.size() == 1 && result.status == Status::kBadInput)
        throw CollectiveError(result.status, result.message);
      if (result.status != Status::kFinished || find_metric(result.metrics, tuning_data.metric))
        return;
      throw CollectiveError(
          Status::kBadInput,
          fmt::format(
              "tuning judges by a metric named {}, which the problem's `evaluate` does not give",
              quote(tuning_data.metric)));
    };
    const auto results = store.results(tuning_data.data, trials, validate);
    if (!results) return false;

    const std::size_t each = results->size() / searches.size();
    for (std::size_t k = 0; k < searches.size(); ++k) {
      searches[k].record(round, std::span(*results).subspan(k * each, each));
      const Score& best = searches[k].best();
      store.print_progress(fmt::format(
          "{}{}: {}", searches.size() > 1 ? searches[k].settings_.text("solver.kind") + ", " : "",
          round == 0 ? "the defaults" : fmt::format("round {}, the best of {}", round, each),
          std::isnan(best.metric) ? "diverged"
                                  : fmt::format("{} after {}", format_metric(best.metric),
                                                count_of(best.steps, "step"))));
    }
  }
  return true;
}

Index SuccessiveHalving::winner(double margin) const {
  const double gain = direction_of(tuning_data_.metric) * (best().metric - defaults().metric);
  // If the defaults failed, the gain is NaN, and the negated comparison lets the candidate win.
  return !std::isnan(best().metric) && !(gain <= margin) ? best().candidate : 0;
}

void SuccessiveHalving::add_trials(Index round, const ProblemDescription* user_problem,
                                   std::vector<Trial>& trials) const {
  // The last round runs at full length, and each earlier round half as long as the next, down to
  // this fraction.
  constexpr double kMinStepFraction = 1.0 / 16;
  const double step_fraction =
      round == 0 ? 1 : std::max(std::exp2(round - rounds_), kMinStepFraction);
  for (const Index candidate : survivors_) {
    const Settings settings = space_.applied(candidate, settings_);
    trials.push_back(
        {adjust_ ? adjust_(settings_, settings) : settings, step_fraction, user_problem});
  }
}

void SuccessiveHalving::record(Index round, std::span<const TrialResult> results) {
  std::vector<Score> scores;
  for (std::size_t i = 0; i < results.size(); ++i) {
    scores.push_back({round, survivors_[i], results[i].steps,
                      find_metric(results[i].metrics, tuning_data_.metric).value_or(NAN)});
  }
  std::ranges::stable_sort(scores, {}, [&](const Score& score) {
    return std::isnan(score.metric) ? kUnbounded
                                    : -direction_of(tuning_data_.metric) * score.metric;
  });
  best_ = scores_.size();
  scores_.insert(scores_.end(), scores.begin(), scores.end());
  std::ranges::transform(scores, survivors_.begin(), &Score::candidate);
  survivors_.resize((survivors_.size() + 1) / 2);
  if (round > 0) return;

  // Round 0 fixes the full length of the later trials. If the defaults ran with early stopping,
  // that is the number of steps that they took.
  const bool stops_early = settings_.find("run.early_stop")->value == true;
  const Index length = !stops_early          ? settings_.integer("run.steps")
                       : scores[0].steps > 0 ? scores[0].steps
                                             : tuning_data_.criterion.usual_steps;
  settings_.overlay(
      {{"run.steps", length}, {"run.early_stop", false}, {"run.metrics_every", length}});
  survivors_.resize(candidates_);
  std::iota(survivors_.begin(), survivors_.end(), 1);
}

}  // namespace nestgrad
