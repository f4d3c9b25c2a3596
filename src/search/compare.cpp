#include "search/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/toml.h"
#include "distributed/failure.h"
#include "distributed/serialization.h"
#include "model/training.h"
#include "report/comparison.h"
#include "report/summary.h"
#include "search/compared_solvers.h"
#include "search/successive_halving.h"

namespace nestgrad {
namespace {

std::string solver_of(const Settings& settings) { return settings.text("solver.kind"); }

/// Returns the settings that must stay the same when a comparison is resumed. The keys that depend
/// on the solver are left out, so that solvers can be added.
Settings identity_of(Settings settings) {
  for (const char* key : {"solver", "sgd", "problem.inner_step", "problem.refit", "run.steps",
                          "run.metrics_every", "run.epoch_steps"})
    settings.erase(key);
  return settings;
}

/// One `nestgrad compare`. The constructor reads the settings. `run` then loads the data,
/// tunes each solver, runs it on each seed, and writes the tables. Both are collective.
class ComparisonJob {
 public:
  ComparisonJob(Collective& collective, const Request& request, const CompareOptions& options)
      : collective_(collective),
        request_(request),
        options_(options),
        store_(collective, request, "compare", "comparison") {
    on_aggregator(collective, [&] {
      solver_settings_ = settings_for_each_solver(request, options.solvers, store_.notifier());
    });
    on_aggregator(collective_, [&] { store_.refuse_occupied_directory(); });
    prepared_.emplace(collective, solver_settings_.empty() ? Settings() : solver_settings_[0],
                      user_problem_, store_.directory().path());
  }

  Status run() {
    if (!store_.load(*prepared_)) return Status::kStopped;
    equalize();
    const UseThreads threads(&prepared_->threads().own);
    if (options_.candidates > 0) prepare_tuning_data();
    store_.claim(*prepared_, identity_of(solver_settings_[0]));
    if (!tune() || !run_seeds()) return Status::kStopped;
    on_aggregator(collective_, [&] { write(); });
    return Status::kFinished;
  }

 private:
  /// Gives every solver the same budget.
  void equalize() {
    budget_.emplace(*prepared_, user_problem_, options_.equal);
    on_aggregator(collective_, [&] {
      solver_settings_ = budget_->equalize(solver_settings_,
                                           options_.solvers.empty() ? store_.notifier() : Notify());
    });
    broadcast_object(collective_, solver_settings_);
    // Every solver's losses are measured on the same rows, so that their curves can be compared. A
    // minibatch for each step between two measurements costs less than those steps do.
    constexpr Index kMostBatches = 16;
    loss_sample_ = {solver_settings_[0].integer("solver.batch"),
                    std::min(solver_settings_[0].integer("run.metrics_every"), kMostBatches)};
    comparison_.problem = solver_settings_[0].text("problem.kind");
    for (const Settings& settings : solver_settings_)
      comparison_.methods.push_back({solver_of(settings), settings.integer("run.steps")});
    const MethodResults& first = comparison_.methods[0];
    comparison_.notes.push_back(
        options_.equal == "steps"
            ? fmt::format("Each run takes {}.", count_of(first.steps, "step"))
            : fmt::format("Each run gets as many {} as {} needs, untuned, for {}.",
                          options_.equal == "samples" ? "samples" : "oracle calls", first.name,
                          count_of(first.steps, "step")));
  }

  /// Returns the settings with the seed that tuning uses. Without a test file, a run's seed picks
  /// the held-out rows that score it. Tuning then takes a seed beyond those of the final runs, so
  /// that it selects on a different draw of rows.
  Settings for_tuning(Settings settings) const {
    constexpr Index kMostSeeds = 1000;
    if (prepared_->data().test.empty())
      settings.set("run.seed", settings.integer("run.seed") + kMostSeeds);
    return settings;
  }

  /// Builds the rows on which all solvers are tuned. Rows are held out for this unless the problem
  /// has validation rows to judge by, even if the final runs are scored on a test file.
  void prepare_tuning_data() {
    on_every_rank(collective_, [&] {
      Settings settings = for_tuning(solver_settings_[0]);
      const SelectionCriterion criterion = prepared_->plan().experiment().criterion();
      if (criterion.source != Holdout::Source::kNothing && criterion.validation_metric.empty() &&
          settings.number("data.holdout") == 0) {
        settings.set("data.holdout",
                     rounded(Holdout{criterion.source}.usual_share(prepared_->data())));
      }
      try {
        tuning_plan_.emplace(tuning_configuration_.emplace(settings, user_problem_),
                             prepared_->data(), collective_.is_aggregator());
        tuning_data_.emplace(*tuning_plan_);
      } catch (const InputError& error) {
        throw InputError(std::string(error.what()) + "; --candidates 0 compares without tuning");
      }
    });
  }

  /// Tunes every solver, and puts the winning values into its settings. Only the solvers' keys
  /// vary, since any other key would change the problem. Returns false if it was stopped.
  bool tune() {
    if (!tuning_data_) {
      comparison_.notes.emplace_back("No solver was tuned.");
      return true;
    }
    const auto rescale_steps = [this](const Settings& original, Settings changed) {
      on_aggregator(collective_, [&] { changed = budget_->rescale_steps(original, changed); });
      broadcast_object(collective_, changed);
      return changed;
    };
    std::vector<SuccessiveHalving> searches;
    for (Settings settings : solver_settings_) {
      const Settings fixed = for_solver(request_.overrides, solver_of(settings));
      SearchSpace space(Configuration(settings, user_problem_), {}, fixed, options_.candidates);
      settings.set("run.metrics_every", settings.find("run.steps")->value);
      searches.emplace_back(std::move(space), for_tuning(settings), *tuning_data_,
                            options_.candidates, rescale_steps);
    }
    if (!SuccessiveHalving::run_rounds(searches, store_, user_problem_)) return false;
    for (std::size_t i = 0; i < searches.size(); ++i) {
      const SearchSpace& space = searches[i].space();
      const Index winner = searches[i].winner(0);
      solver_settings_[i] =
          rescale_steps(solver_settings_[i], space.applied(winner, solver_settings_[i]));
      comparison_.methods[i].steps = solver_settings_[i].integer("run.steps");
      for (std::size_t key = 0; key < space.keys().size(); ++key)
        comparison_.methods[i].tuned.push_back({space.keys()[key], space.value(winner, key)});
    }
    comparison_.notes.push_back(
        fmt::format("Each solver has the best of its defaults and {}, by {}{}.",
                    count_of(options_.candidates, "other setting"), tuning_data_->metric_name(),
                    tuning_data_->judged_on));
    return true;
  }

  /// Runs every solver on every seed. Only the first solver's runs train the baselines. Returns
  /// false if it was stopped.
  bool run_seeds() {
    std::vector<Trial> trials;
    const Index first_seed = solver_settings_[0].integer("run.seed");
    for (const Settings& settings : solver_settings_) {
      const bool is_first = trials.empty();
      for (Index seed = first_seed; seed < first_seed + options_.seeds; ++seed) {
        Trial& trial = trials.emplace_back(Trial{settings, 1, user_problem_, true});
        trial.loss_sample = loss_sample_;
        trial.settings.set("run.seed", seed);
        if (!is_first) trial.settings.set("run.baselines", false);
        // A portfolio's folds and its refinement do not use the solver that is compared.
        for (const char* key : {"problem.folds", "problem.refine_steps"}) {
          if (settings.find(key) != nullptr) trial.settings.set(key, 0);
        }
      }
    }
    const auto print_result = [&](const Trial& trial, const TrialResult& result) {
      const Metrics& metrics = result.metrics;
      store_.print_progress(fmt::format(
          "{}, seed {}: {}", solver_of(trial.settings), trial.settings.integer("run.seed"),
          metrics.empty() ? result.message
                          : metrics[0].name + ' ' + format_metric(metrics[0].value)));
    };
    const auto results = store_.results(prepared_->data(), trials, print_result);
    if (!results) return false;
    for (Index i = 0; i < std::ssize(trials); ++i) {
      const TrialResult& result = (*results)[i];
      comparison_.add_run(i / options_.seeds, {first_seed + i % options_.seeds, result.status,
                                               result.message, result.metrics, result.curve});
    }
    return true;
  }

  /// Writes the output files and prints the table, on rank 0.
  void write() {
    const Setting* holdout = solver_settings_[0].find("data.holdout");
    if (holdout != nullptr && holdout->value.real > 0 && prepared_->data().test.empty())
      comparison_.notes.emplace_back(
          "There is no test file, so the test figures are on held-out rows, which each seed draws "
          "anew.");
    if (comparison_.problem == "portfolio")
      comparison_.notes.emplace_back(
          "The solvers are ranked on the training periods; `run` judges the portfolio out of "
          "sample.");
    comparison_.ranks_by_first = user_problem_ == nullptr;
    const RunDirectory& directory = store_.directory();
    for (Settings settings : solver_settings_) {
      settings.erase("run.time_limit");
      replace_file(directory / (solver_of(settings) + ".toml").c_str(), to_toml(settings));
    }
    replace_file(directory / "runs.csv", runs_csv(comparison_));
    replace_file(directory / "curves.csv", curves_csv(comparison_));
    replace_file(directory / "comparison.html", comparison_page(comparison_));
    replace_file(directory / "comparison.csv", comparison_csv(comparison_));
    const std::string markdown = comparison_markdown(comparison_);
    replace_file(directory / "comparison.md", markdown);
    store_.console().answer(
        fmt::format("\n{}\nIn {}: comparison.html, comparison.md, comparison.csv, runs.csv, "
                    "curves.csv, SOLVER.toml\n",
                    markdown, directory.path().string()));
  }

  Collective& collective_;
  const Request& request_;
  const CompareOptions& options_;
  const ProblemDescription* user_problem_ = request_.hooks.problem;
  TrialStore store_;
  /// The settings of each solver, in the order of `comparison_.methods`.
  std::vector<Settings> solver_settings_;
  std::optional<Preparation> prepared_;
  std::optional<Budget> budget_;
  LossSample loss_sample_;
  std::optional<Configuration> tuning_configuration_;
  std::optional<Plan> tuning_plan_;
  std::optional<TuningData> tuning_data_;
  Comparison comparison_;
};

}  // namespace

Status compare_job(Collective& collective, const Request& request, const CompareOptions& options) {
  return ComparisonJob(collective, request, options).run();
}

}  // namespace nestgrad
