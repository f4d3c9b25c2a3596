#pragma once

#include <optional>

#include "job/configuration.h"

namespace nestgrad {

/// The same problem with the same settings, on all rows but those that `data.holdout` sets aside.
/// Its scores on them stand for the answer's, which can then be fitted on every row.
struct HoldoutRun {
  /// Binds its application. `whole` must outlive it. Only a rank that `scores` may evaluate.
  HoldoutRun(const Settings& settings, const Data& whole, Holdout::Source source, bool scores);
  HoldoutRun(const HoldoutRun&) = delete;
  HoldoutRun& operator=(const HoldoutRun&) = delete;

  Configuration configuration;
  Data data;
};

/// All the work of a run: the phases of its application, and those of its twin.
class Plan {
 public:
  /// Binds the application. The first two must outlive it.
  Plan(const Configuration& configuration, const Data& data, bool scores);

  /// To be called once. They must not outlive the plan.
  std::vector<Phase> phases();
  Findings conclude();

 private:
  void add_holdout_phases(std::vector<Phase>& phases);
  std::function<Metrics()> joined(const Phase& own, const Phase& holdout) const;
  std::string progress_metric() const;
  std::string holdout_note() const;

  const Configuration& configuration_;
  const Data& data_;
  SelectionCriterion criterion_;
  std::optional<HoldoutRun> holdout_;
};

}  // namespace nestgrad
