#pragma once

#include <string>
#include <vector>

#include "loop/history.h"
#include "nestgrad/core/error.h"

namespace nestgrad {

/// The results of one method in a comparison, over all seeds. The method is either a solver or a
/// baseline. A baseline has `steps == 0` and no curves.
struct MethodResults {
  /// The result for one seed.
  struct Run {
    Index seed = 0;
    Status status = Status::kFinished;
    std::string message = {};
    Metrics metrics = {};
    /// The metrics during the run, with the cost columns oracle_calls, samples and seconds.
    History curve = {};
  };
  /// The mean and sample standard deviation over the runs that finished. The mean is NaN if none
  /// did, and the deviation is NaN if fewer than two did.
  struct Spread {
    double mean;
    double deviation;
  };

  /// Returns the statistics of a final metric or, if there is none of that name, of the last value
  /// in that column of the curves.
  Spread spread(const std::string& of) const;
  /// Returns the number of runs that finished.
  Index finished() const;
  /// Returns "finished" if all runs did, "diverged" if any run diverged, and otherwise "failed".
  std::string status() const;

  std::string name;
  Index steps = 0;
  /// The value that tuning chose for each setting.
  Metrics tuned = {};
  std::vector<Run> runs = {};
};

/// The results of `nestgrad compare`: several solvers and baselines on one problem.
struct Comparison {
  /// Adds a run to the solver at index `method`. A metric named BASELINE/METRIC is moved to that
  /// baseline's own entry, which is created if needed.
  void add_run(std::size_t method, MethodResults::Run run);
  /// Returns the names of the metrics that every finished run of a solver has, in the order of the
  /// first such run. Metrics that are of no use in a comparison are left out.
  std::vector<std::string> shared_metrics() const;
  /// Returns a sentence that names the best method and the runner-up, or "" if fewer than two
  /// methods can be ranked.
  std::string verdict() const;

  std::string problem;
  std::vector<MethodResults> methods;
  std::vector<std::string> notes;
  /// Whether the methods are ranked by the first shared metric. If not, as for a user's own
  /// problem, they are ranked by the metric named "loss".
  bool ranks_by_first = true;
};

/// Returns comparison.csv, which has a row for each method with means and deviations.
std::string comparison_csv(const Comparison& comparison);
/// Returns runs.csv, which has a row for each method and seed with the final metrics.
std::string runs_csv(const Comparison& comparison);
/// Returns curves.csv, which has a row for each evaluation during each run.
std::string curves_csv(const Comparison& comparison);
/// Returns comparison.md, which has the table of results, the verdict and the notes.
std::string comparison_markdown(const Comparison& comparison);
/// Returns comparison.html, which adds charts of the curves and the tuned settings.
std::string comparison_page(const Comparison& comparison);

}  // namespace nestgrad
