#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nestgrad {

/// A named measure of an answer, such as a loss or an accuracy.
struct Metric {
  std::string name;
  double value = 0;
};

/// A list of metrics, in the order in which they are shown.
using Metrics = std::vector<Metric>;

/// Returns the value of the metric with this name, or nullopt if there is no such metric.
inline std::optional<double> find_metric(const Metrics& metrics, std::string_view name) {
  for (const Metric& metric : metrics) {
    if (metric.name == name) return metric.value;
  }
  return std::nullopt;
}

}  // namespace nestgrad
