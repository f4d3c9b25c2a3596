#include "report/verdict.h"

#include <fmt/core.h>

#include "report/summary.h"

namespace nestgrad {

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
    const bool beats = sign * own > sign * rival && format_metric(own) != format_metric(rival);
    const std::optional<double> low = find_metric(outcome.metrics, name + "_low");
    const bool unsure = beats && low && *low < rival;
    return {
        fmt::format("{} {} the {}plain baseline, {}, on {}: {} against {}.{}", outcome.problem,
                    beats ? "beats" : "does not beat", outcome.baselines.size() > 1 ? "best " : "",
                    best->name, name, format_metric(own), format_metric(rival),
                    unsure ? " That lead is within the confidence interval." : ""),
        beats && !unsure};
  }
  return {};
}

}  // namespace nestgrad
