#include "report/verdict.h"

#include <fmt/core.h>

#include <cmath>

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

}  // namespace

Verdict verdict_on(const Outcome& outcome) {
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
