#include "report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/summary.h"

namespace nestgrad {

MethodResults::Spread MethodResults::spread(const std::string& of) const {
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

Index MethodResults::finished() const {
  return std::ranges::count(runs, Status::kFinished, &Run::status);
}

std::string MethodResults::status() const {
  if (finished() == std::ssize(runs)) return "finished";
  return std::ranges::count(runs, Status::kDiverged, &Run::status) > 0 ? "diverged" : "failed";
}

void Comparison::add_run(std::size_t method, MethodResults::Run run) {
  const auto of_baseline = [](const Metric& metric) {
    return metric.name.find('/') != std::string::npos;
  };
  for (const Metric& metric : run.metrics) {
    if (!of_baseline(metric)) continue;
    const std::string name = metric.name.substr(0, metric.name.find('/'));
    if (std::ranges::count(methods, name, &MethodResults::name) == 0) methods.push_back({name});
    std::vector<MethodResults::Run>& runs =
        std::ranges::find(methods, name, &MethodResults::name)->runs;
    if (runs.empty() || runs.back().seed != run.seed) runs.push_back({run.seed});
    runs.back().metrics.push_back({metric.name.substr(name.size() + 1), metric.value});
    if (runs.back().metrics.back().name == "diverged") runs.back() = {run.seed, Status::kDiverged};
  }
  std::erase_if(run.metrics, of_baseline);
  methods[method].runs.push_back(std::move(run));
}

std::vector<std::string> Comparison::shared_metrics() const {
  std::vector<std::string> names;
  bool first = true;
  for (const MethodResults& method : methods) {
    for (const MethodResults::Run& run : method.runs) {
      if (method.steps == 0 || run.status != Status::kFinished) continue;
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
  std::vector<const MethodResults*> ranked;
  for (const MethodResults& method : methods) {
    if (method.spread(kOverLimit).mean > 0) continue;
    if (method.status() == "finished" && std::isfinite(method.spread(metric).mean))
      ranked.push_back(&method);
  }
  if (ranked.size() < 2) return {};
  std::ranges::stable_sort(
      ranked, {}, [&](auto* one) { return -direction_of(metric) * one->spread(metric).mean; });
  const auto display_name = [](const MethodResults* one) {
    return (one->steps == 0 ? "the baseline " : "") + one->name;
  };
  const MethodResults::Spread best = ranked[0]->spread(metric), next = ranked[1]->spread(metric);
  // This is the standard error of the difference between the two means.
  const double error =
      std::hypot(best.deviation, next.deviation) / std::sqrt(ranked[0]->runs.size());
  return fmt::format("By {}, {} leads with {}, ahead of {} with {}{}.", metric,
                     display_name(ranked[0]), format_metric(best.mean), display_name(ranked[1]),
                     format_metric(next.mean),
                     std::isnan(error) ? ", on one seed"
                     : std::abs(best.mean - next.mean) <= 2 * error
                         ? "; the gap is within twice its standard error"
                         : "");
}

}  // namespace nestgrad
