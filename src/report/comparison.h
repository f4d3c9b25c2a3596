#pragma once

#include <string>
#include <vector>

#include "loop/history.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// A solver, or a plain baseline, which has no steps and no curves.
struct Contender {
  struct Run {
    Index seed = 0;
    Status status = Status::kFinished;
    std::string message = {};
    Metrics metrics = {};
    /// With the columns oracle_calls, samples and seconds.
    History curve = {};
  };
  /// Over the runs that finished. NaN where they are too few.
  struct Spread {
    double mean;
    double deviation;
  };

  /// Of a metric, or of a column of the curves at their end.
  Spread spread(const std::string& of) const;
  Index finished() const;
  /// "finished", "diverged" or "failed"; the last two if any run has.
  std::string status() const;

  std::string name;
  Index steps = 0;
  /// The values that tuning settled on, by key.
  Metrics tuned = {};
  std::vector<Run> runs = {};
};

struct Comparison {
  /// Metrics that are named BASELINE/METRIC go to a contender of that name.
  void add_run(std::size_t contender, Contender::Run run);
  /// Those that every solver with a finished run has, in their order.
  std::vector<std::string> shared_metrics() const;
  /// A sentence on who leads; empty if no metric can tell.
  std::string verdict() const;

  std::string problem;
  std::vector<Contender> contenders;
  std::vector<std::string> notes;
  /// Whether the first metric is known to judge them. Otherwise only one named "loss" does.
  bool ranks_by_first = true;
};

std::string comparison_csv(const Comparison& comparison);
std::string runs_csv(const Comparison& comparison);
std::string curves_csv(const Comparison& comparison);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_page(const Comparison& comparison);

}  // namespace nestgrad
