#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "checkpoint/snapshot.h"

namespace nestgrad {

/// The rows of metrics.csv. They are stored in each checkpoint, so that a resumed run neither loses
/// nor repeats a row.
class History {
 public:
  /// The number of columns before the metrics. They are step, seconds and samples.
  static constexpr Index kLeadingColumns = 3;

  /// Adds a row. The first row fixes the columns, so a later row's new metrics are dropped, and its
  /// missing metrics are NaN.
  void add(Index step, double seconds, Index samples, const Metrics& metrics);

  const std::vector<std::string>& columns() const { return columns_; }
  Index rows() const { return columns_.empty() ? 0 : std::ssize(values_) / std::ssize(columns_); }
  std::span<const double> row(Index index) const;
  /// Returns -1 if there is no row.
  Index last_step() const { return rows() == 0 ? -1 : static_cast<Index>(row(rows() - 1)[0]); }
  Metrics last_metrics() const;

  /// Returns NaN if there is no such column.
  double at(Index row, std::string_view column) const;

  void save(Snapshot& snapshot, const std::string& group = "metrics") const;
  void load(const Snapshot& snapshot, const std::string& group = "metrics");
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& columns_& values_;
  }

 private:
  std::vector<std::string> columns_;
  std::vector<double> values_;
};

}  // namespace nestgrad
