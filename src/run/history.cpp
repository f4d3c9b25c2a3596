#include "run/history.h"

#include <cmath>

namespace nestgrad {

void History::add(Index step, double seconds, Index samples, const Metrics& metrics) {
  if (columns_.empty()) {
    columns_ = {"step", "seconds", "samples"};
    for (const Metric& metric : metrics) columns_.push_back(metric.name);
  }
  values_.insert(values_.end(), {static_cast<double>(step), seconds, static_cast<double>(samples)});
  for (const std::string& name : std::span(columns_).subspan(kLeadingColumns)) {
    values_.push_back(find_metric(metrics, name).value_or(NAN));
  }
}

std::span<const double> History::row(Index index) const {
  return std::span(values_).subspan(index * columns_.size(), columns_.size());
}

Metrics History::last_metrics() const {
  Metrics metrics;
  for (std::size_t i = kLeadingColumns; i < columns_.size(); ++i) {
    metrics.push_back({columns_[i], row(rows() - 1)[i]});
  }
  return metrics;
}

void History::save(Snapshot& snapshot) const {
  snapshot.put_texts("metrics/columns", columns_);
  snapshot.put("metrics/rows", values_, {rows(), std::ssize(columns_)});
}

void History::load(const Snapshot& snapshot) {
  columns_ = snapshot.texts("metrics/columns");
  values_ = snapshot.get<double>("metrics/rows");
}

}  // namespace nestgrad
