#pragma once

#include <limits>
#include <string>
#include <vector>

#include "data/data.h"

namespace nestgrad {

/// Summarizes a run's data and looks for common mistakes in it, for `nestgrad check`.
class Diagnosis {
 public:
  /// Makes one pass over the training rows. `data` must outlive this object.
  explicit Diagnosis(const Data& data);

  /// Returns a line for each column of a table, or a single line for other data, followed by the
  /// sizes of the classes and groups.
  std::string description() const;
  /// Returns a message for each kind of problem found: features that leak the label, are constant,
  /// are mostly missing or have another scale in the validation or test set; training rows that
  /// recur in those sets; and very rare labels.
  std::vector<std::string> likely_mistakes() const;

 private:
  /// Running statistics of one feature.
  struct Statistics {
    float lowest = std::numeric_limits<float>::infinity();
    float highest = -lowest;
    double sum = 0;
    double squares = 0;
    double count = 0;

    void add(float value);
    double mean() const { return sum / count; }
    double deviation() const;
  };

  static std::vector<Statistics> statistics_of(const Dataset& set);
  /// `starts` is the result of Columns::feature_starts().
  std::string describe_column(Index column, const std::vector<Index>& starts) const;

  const Data& data_;
  /// The statistics of each feature over the training rows.
  std::vector<Statistics> statistics_;
};

}  // namespace nestgrad
