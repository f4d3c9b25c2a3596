#include "report/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "report/summary.h"

namespace nestgrad {
namespace {

/// Returns the standard error of a run's lead on the metric `name`, if the run's figures give one.
/// Two accuracies on the same rows count as independent, which overstates the error a little.
std::optional<double> lead_error(const Metrics& metrics, const std::string& name, double own,
                                 double rival) {
  if (const std::optional<double> error = find_metric(metrics, kLeadError)) return error;
  const std::optional<double> rows = find_metric(metrics, kScoredRows);
  if (!rows || !name.starts_with("test_") || !name.ends_with("accuracy")) return std::nullopt;
  return std::sqrt((own * (1 - own) + rival * (1 - rival)) / *rows);
}

/// Compares mean returns in the periods whose metrics start with `prefix`. A baseline that broke
/// the limit in the training periods is a rival only if it was as safe as the limit or the
/// portfolio.
Verdict verdict_on_returns(const Outcome& outcome, const std::string& prefix) {
  const auto figure = [&](const Metrics& metrics, const std::string& name) {
    return find_metric(metrics, prefix + name).value_or(NAN);
  };
  const double own = figure(outcome.metrics, "mean_return"), risk = figure(outcome.metrics, "risk");
  const double limit = figure(outcome.metrics, "limit");
  const Baseline* best = nullptr;
  double rival = -std::numeric_limits<double>::infinity();
  for (const Baseline& baseline : outcome.baselines) {
    if (find_metric(baseline.metrics, kOverLimit) &&
        figure(baseline.metrics, "risk") > std::max(risk, limit))
      continue;
    if (const double value = figure(baseline.metrics, "mean_return"); value > rival)
      best = &baseline, rival = value;
  }
  if (best == nullptr) return {};
  const double error = figure(best->metrics, kLeadError);
  const bool leads = own > rival && format_metric(own) != format_metric(rival);
  const bool is_clear = std::abs(own - rival) > 2 * error, is_over = risk > limit;
  const bool beats = leads && is_clear && !is_over;
  std::string sentence = fmt::format(
      "{} {} the best plain baseline{}, {}, on {}mean_return: {} against {}, at a risk of {} "
      "against "
      "{}.",
      outcome.problem, beats ? "beats" : "does not beat",
      find_metric(outcome.baselines[0].metrics, kOverLimit) && best != outcome.baselines.data()
          ? " within the limit"
          : "",
      best->name, prefix, format_metric(own), format_metric(rival), format_metric(risk),
      format_metric(figure(best->metrics, "risk")));
  if (error > 0) {
    sentence += fmt::format(" The difference is {} the noise (standard error {:.2g}){}.",
                            is_clear ? "beyond" : "within", error,
                            leads && is_clear && is_over ? ", but the risk is over the limit" : "");
  }
  return {sentence, beats};
}

/// A portfolio is judged only on periods to which it was not fitted.
Verdict verdict_on_portfolio(const Outcome& outcome) {
  for (const std::string prefix : {"test_", "validation_", "walk_forward_"}) {
    if (find_metric(outcome.metrics, prefix + "mean_return"))
      return verdict_on_returns(outcome, prefix);
  }
  return {"No periods were scored out of sample, so there is no verdict on the baselines."};
}

}  // namespace

Verdict verdict_on(const Outcome& outcome) {
  if (outcome.problem == "portfolio" && !outcome.baselines.empty())
    return verdict_on_portfolio(outcome);
  for (const auto& [name, own] : outcome.metrics) {
    const double sign = direction_of(name);
    const Baseline* best = nullptr;
    double rival = 0;
    for (const Baseline& baseline : outcome.baselines) {
      if (find_metric(baseline.metrics, kOverLimit)) continue;
      const std::optional<double> value = find_metric(baseline.metrics, name);
      if (value && (best == nullptr || sign * *value > sign * rival))
        best = &baseline, rival = *value;
    }
    if (best == nullptr) continue;

    // A lead that is too small to show in the printed digits does not count.
    const bool leads = sign * own > sign * rival && format_metric(own) != format_metric(rival);
    const std::optional<double> error = lead_error(outcome.metrics, name, own, rival);
    const bool beats = leads && error && std::abs(own - rival) > 2 * *error;
    const char* verb = beats ? "beats" : leads && !error ? "is ahead of" : "does not beat";
    const char* caveat = !leads || beats ? ""
                         : error         ? " That lead is within the noise of these rows."
                                         : " The noise of that lead is unknown.";
    return {fmt::format("{} {} the {}plain baseline, {}, on {}: {} against {}.{}", outcome.problem,
                        verb, outcome.baselines.size() > 1 ? "best " : "", best->name, name,
                        format_metric(own), format_metric(rival), caveat),
            beats};
  }
  return {};
}

}  // namespace nestgrad
