#include "loop/history.h"

#include <algorithm>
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

double History::at(Index row, std::string_view column) const {
  const auto found = std::ranges::find(columns_, column);
  return found == columns_.end() ? NAN : this->row(row)[found - columns_.begin()];
}

void History::save(Snapshot& snapshot, const std::string& group) const {
  snapshot.put_texts(group + "/columns", columns_);
  snapshot.put(group + "/rows", values_, {rows(), std::ssize(columns_)});
}

void History::load(const Snapshot& snapshot, const std::string& group) {
  columns_ = snapshot.texts(group + "/columns");
  values_ = snapshot.get<double>(group + "/rows");
}

}  // namespace nestgrad
