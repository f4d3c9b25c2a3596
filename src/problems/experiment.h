#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/report_figure.h"
#include "checkpoint/snapshot.h"
#include "data/data.h"
#include "loop/outcome.h"
#include "loop/phase.h"
#include "loop/run_options.h"
#include "nestgrad/problem/derivative_check.h"
#include "problems/selection_criterion.h"
#include "solvers/catalog.h"

namespace nestgrad {

/// What a finished run has to show.
struct Findings {
  struct File {
    std::string name;
    std::string content;
  };

  /// Beyond those of the phases.
  Metrics metrics = {};
  std::vector<Baseline> baselines = {};
  /// The content of result.h5.
  Snapshot result = {};
  std::vector<File> files = {};
  /// Lines for the closing summary.
  std::string remarks = {};
  std::vector<ReportFigure> figures = {};
  /// Metrics that stand last.
  Metrics details = {};
  /// What a reader must know to judge the figures.
  std::vector<std::string> notes = {};
};

/// A built-in problem with all that surrounds it: options, defaults, phases and the answer.
/// The calls come in the order in which they stand here. None is collective.
class Application {
 public:
  virtual ~Application() = default;

  /// Its own defaults for any key, with "auto" for those that `choose` sets.
  virtual Settings defaults() const = 0;
  virtual void declare(Options& option) = 0;
  virtual DataNeeds needs() const { return {}; }
  /// Throws an InputError if the data does not suit it. Both arguments must outlive it.
  virtual void bind(const Data& data, const RunOptions& run, const Notify& notify) = 0;
  virtual SelectionCriterion criterion() const = 0;
  /// Sets the keys that are still "auto", but for those that follow from `judging`. No choice may
  /// depend on the run's length, or a run that is extended would differ from one that was longer
  /// from the start.
  virtual void choose(Settings& settings) = 0;
  /// Called on a second instance, which was declared with the chosen settings.
  virtual std::vector<Phase> plan() = 0;
  /// Only if there is one: an instance of the same class, which trained without its test rows.
  virtual void meet(Application& /*holdout*/) {}
  virtual Findings conclude() = 0;
  /// In place of `conclude`. Nothing if the model has kinks, across which differences mislead.
  virtual std::optional<DerivativeReport> check_derivatives() = 0;
};

struct ProblemInfo {
  std::string name;
  std::string summary;
  Nesting nesting;
  std::function<std::unique_ptr<Application>()> make;
};

std::vector<ProblemInfo> all_problems();
/// Throws an InputError, which lists them, if there is none of that name.
ProblemInfo find_problem(const std::string& name);

// Each is defined in the file of that name.
std::unique_ptr<Application> make_hyperclean();
std::unique_ptr<Application> make_hyperrep();
std::unique_ptr<Application> make_auc();
std::unique_ptr<Application> make_maml();
std::unique_ptr<Application> make_mixture();
std::unique_ptr<Application> make_portfolio();
std::unique_ptr<Application> make_discrepancy();

}  // namespace nestgrad
