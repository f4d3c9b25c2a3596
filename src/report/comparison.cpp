#include "report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/summary.h"

namespace nestgrad {

Contender::Spread Contender::spread(const std::string& of) const {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (run.status != Status::kFinished) continue;
    const Index rows = run.curve.rows();
    values.push_back(
        find_metric(run.metrics, of).value_or(rows > 0 ? run.curve.at(rows - 1, of) : NAN));
  }
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1)) : NAN};
}

Index Contender::finished() const {
  return std::ranges::count(runs, Status::kFinished, &Run::status);
}

std::string Contender::status() const {
  if (finished() == std::ssize(runs)) return "finished";
  return std::ranges::count(runs, Status::kDiverged, &Run::status) > 0 ? "diverged" : "failed";
}

void Comparison::add_run(std::size_t contender, Contender::Run run) {
  const auto of_baseline = [](const Metric& metric) {
    return metric.name.find('/') != std::string::npos;
  };
  for (const Metric& metric : run.metrics) {
    if (!of_baseline(metric)) continue;
    const std::string name = metric.name.substr(0, metric.name.find('/'));
    if (std::ranges::count(contenders, name, &Contender::name) == 0) contenders.push_back({name});
    std::vector<Contender::Run>& runs = std::ranges::find(contenders, name, &Contender::name)->runs;
    if (runs.empty() || runs.back().seed != run.seed) runs.push_back({run.seed});
    runs.back().metrics.push_back({metric.name.substr(name.size() + 1), metric.value});
    if (runs.back().metrics.back().name == "diverged") runs.back() = {run.seed, Status::kDiverged};
  }
  std::erase_if(run.metrics, of_baseline);
  contenders[contender].runs.push_back(std::move(run));
}

std::vector<std::string> Comparison::shared_metrics() const {
  std::vector<std::string> names;
  bool first = true;
  for (const Contender& contender : contenders) {
    for (const Contender::Run& run : contender.runs) {
      if (contender.steps == 0 || run.status != Status::kFinished) continue;
      for (const Metric& metric : first ? run.metrics : Metrics()) names.push_back(metric.name);
      first = false;
      std::erase_if(names,
                    [&](const std::string& name) { return !find_metric(run.metrics, name); });
    }
  }
  // These metrics are confidence bounds, repeat another metric, or describe a solver's internals.
  std::erase_if(names, [](const std::string& name) {
    return name.starts_with("test_auc_") || name == "estimated_wrong_labels" || name == "v_norm" ||
           name == "v_projected_share";
  });
  return names;
}

std::string Comparison::verdict() const {
  const std::vector<std::string> names = shared_metrics();
  const std::string metric = ranks_by_first && !names.empty() ? names[0] : "loss";
  std::vector<const Contender*> ranked;
  for (const Contender& contender : contenders) {
    if (contender.spread(kOverLimit).mean > 0) continue;
    if (contender.status() == "finished" && std::isfinite(contender.spread(metric).mean))
      ranked.push_back(&contender);
  }
  if (ranked.size() < 2) return {};
  std::ranges::stable_sort(
      ranked, {}, [&](auto* one) { return -direction_of(metric) * one->spread(metric).mean; });
  const auto called = [](const Contender* one) {
    return (one->steps == 0 ? "the baseline " : "") + one->name;
  };
  const Contender::Spread best = ranked[0]->spread(metric), next = ranked[1]->spread(metric);
  // This is the standard error of the difference between the two means.
  const double error =
      std::hypot(best.deviation, next.deviation) / std::sqrt(ranked[0]->runs.size());
  return fmt::format("By {}, {} leads with {}, ahead of {} with {}{}.", metric, called(ranked[0]),
                     format_metric(best.mean), called(ranked[1]), format_metric(next.mean),
                     std::isnan(error) ? ", on one seed"
                     : std::abs(best.mean - next.mean) <= 2 * error
                         ? "; the gap is within twice its standard error"
                         : "");
}

}  // namespace nestgrad
