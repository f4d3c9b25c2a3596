#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"
#include "problems/experiment.h"
#include "problems/maml/task_family.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

TaskScore worst_of(const std::vector<TaskScore>& scores) {
  return std::ranges::min(scores, {}, &TaskScore::accuracy);
}

ReportFigure accuracy_bars(std::vector<TaskScore> scores, const std::string& rows) {
  constexpr std::size_t kMostShown = 40;
  ReportFigure bars{
      ReportFigure::Kind::kBars, "Accuracy by task",
      fmt::format("On the {} rows, after adapting; the worst first. tasks.csv has all {}.", rows,
                  scores.size())};
  std::ranges::stable_sort(scores, {}, &TaskScore::accuracy);
  for (const TaskScore& score : std::span(scores).first(std::min(scores.size(), kMostShown))) {
    bars.texts.push_back(score.task);
    bars.values.push_back(score.accuracy);
  }
  return bars;
}

class Maml final : public Application {
 public:
  Settings defaults() const override {
    Settings settings{{"solver.output", "average"}};
    for (const char* key : {"model.kind", "problem.ways", "problem.inner_step", "problem.pullback",
                            "problem.weight_decay", "solver.batch", "solver.beta", "solver.scaling",
                            "solver.eta_x", "solver.eta_y"}) {
      settings.set(key, "auto");
    }
    return ModelConfig::with_defaults(settings);
  }

  void declare(Options& option) override {
    episode_.declare(option);
    ways_are_auto_ = option.is_automatic("problem.ways");
    asks_for_episodes_ = option.has("problem.shots") || option.has("problem.queries");
    option("problem.zero_head", options_.zero_head,
           "Start each episode from a last layer of zeros, and learn only the layers below it");
    options_.inner.declare(option);
    option("problem.weight_decay", options_.weight_decay, kNonNegative, "The weight of |w|^2 / 2");
    model_config_.declare(option);
    sets_norm_rows_ = option.has("model.norm_rows");
    make_solver_ = read_compositional_solver<float>(option, Composition::kPrimal);
    const Setting* beta = option.resolved().find("solver.beta");
    tracks_ = option.has("solver.beta") && beta != nullptr && beta->value.real != 1;
  }

  DataNeeds needs() const override {
    const auto few_shot = [this](const Dataset& train) {
      return ways_are_auto_ ? asks_for_episodes_ || suits_episodes(train) : episode_.ways > 0;
    };
    return model_config_.needs({.training_groups = true, .own_classes = few_shot});
  }

  void bind(const Data& data, const RunOptions& run, const Notify& notify) override {
    run_ = &run;
    data_ = &data;
    model_config_.settle_kind(data.schema);
    TaskFamily::Setup setup{data, {}, model_config_, options_, run.key("model"), notify};
    const auto score = [&](const char* name, const Dataset& set) {
      if (set.empty()) return;
      scored_names_.emplace_back(name);
      setup.scored.push_back(&set);
    };
    score("test", data.test);
    score("validation", data.validation);
    if (scored_names_.empty()) score("train", data.train);
    tasks_ = data.schema.classes.empty() ? make_few_shot_tasks(setup, settled_episode(notify))
                                         : make_labelled_tasks(setup);
  }

  SelectionCriterion criterion() const override {
    const bool few_shot = data_->schema.classes.empty();
    const std::string figure = "worst_task_accuracy";
    const Index steps = few_shot ? 6000 : 2000;
    return {.source = few_shot ? Holdout::Source::kTrainingTasks : Holdout::Source::kTrainingRows,
            .metric = figure,
            .validation_metric = data_->validation.empty() ? ""
                                 : data_->test.empty()     ? figure
                                                           : "validation_" + figure,

            .least_gain = 0.002,
            .usual_steps = steps,
            .most_steps = few_shot ? 2 * steps : model_config_.most_steps(steps),
            .tuned = {"problem.inner_step", "problem.weight_decay"}};
  }

  void choose(Settings& settings) override {
    settings.choose("problem.ways", episode_.ways);
    tasks_->choose(settings);
  }

  std::vector<Phase> plan() override {
    MamlOptions averaged = options_;
    averaged.plain = true;
    problem_ = tasks_->problem(options_);
    plain_problem_ = tasks_->problem(averaged);
    solver_ = make_solver_(*problem_);
    const std::shared_ptr<Solver<float>> plain = make_solver_(*plain_problem_);
    return {{Phase::Role::kMain, kMainPhase, run_->steps, solver_,
             [this] { return evaluate(*solver_); }},
            Phase{Phase::Role::kBaseline, "plain_maml", run_->steps, plain,
                  [this, plain] { return evaluate(*plain); }, kMainPhase}
                .following_main()};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (model_config_.model.kind != "linear" || episode_.ways > 0) return std::nullopt;
    return options_.inner.judge(nestgrad::check_derivatives(*problem_));
  }

  void meet(Application& holdout) override { holdout_ = &dynamic_cast<Maml&>(holdout); }

  Findings conclude() override {
    const Answer<float> answer = solver_->answer();
    const Weights weights(tasks_->names(), answer.y.cast<double>());
    const Maml& scored = holdout_ != nullptr && data_->test.empty() ? *holdout_ : *this;
    const std::string rows = &scored == this ? scored_names_[0] : "held-out";
    const std::vector<TaskScore> scores = scored.tasks_->scores(0, scored.solver_->answer().x);
    std::string table = "task,accuracy,rows\n";
    for (const TaskScore& score : scores) {
      table += fmt::format("{},{},{}\n", csv_cell(score.task), score.accuracy, score.rows);
    }
    Findings findings{.files = {weights.csv(), {"tasks.csv", table}},
                      .remarks = fmt::format("The worst task on the {} rows is {}. {}", rows,
                                             quote(worst_of(scores).task), weights.digest("task")),
                      .figures = {accuracy_bars(scores, rows), weights.figure("task")}};
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    findings.result.put_texts("names", weights.names);
    tasks_->trained(answer.x).save(findings.result);
    return findings;
  }

 private:
  const EpisodeOptions& settled_episode(const Notify& notify) {
    if (ways_are_auto_) {
      episode_.ways = 5;
      notify(fmt::format("taking 5-way {}-shot episodes; problem.ways = 0 would keep the labels",
                         episode_.shots));
    }
    if (tracks_) {
      throw InputError(
          "few-shot episodes need solver.beta = 1: a model that was adapted to earlier episodes "
          "knows nothing of the present classes");
    }
    if (episode_.rows() > ModelOptions::kMostNormRows) {
      throw InputError(
          fmt::format("an episode has at most {} rows; lower problem.ways, shots or queries",
                      ModelOptions::kMostNormRows));
    }
    if (sets_norm_rows_ && model_config_.model.norm_rows != episode_.rows()) {
      throw InputError(
          fmt::format("batch norm takes a whole episode at a time; leave model.norm_rows unset, or "
                      "set it to {}",
                      episode_.rows()));
    }
    return episode_;
  }

  /// The first set's figures by task have no prefix.
  Metrics evaluate(const Solver<float>& solver) {
    Metrics metrics;
    for (std::size_t set = 0; set < scored_names_.size(); ++set) {
      const std::vector<TaskScore> scores = tasks_->scores(set, solver.answer().x);
      double mean = 0, right = 0, rows = 0;
      for (const TaskScore& score : scores) {
        mean += score.accuracy / scores.size();
        right += score.accuracy * score.rows;
        rows += score.rows;
      }
      const std::string& name = scored_names_[set];
      const std::string prefix = set == 0 ? "" : name + '_';
      metrics.insert(metrics.end(), {{prefix + "worst_task_accuracy", worst_of(scores).accuracy},
                                     {prefix + "mean_task_accuracy", mean},
                                     {name + "_accuracy", right / rows}});
    }
    return metrics;
  }

  MamlOptions options_;
  EpisodeOptions episode_;
  bool ways_are_auto_ = false;
  bool asks_for_episodes_ = false;
  bool sets_norm_rows_ = false;
  bool tracks_ = false;
  ModelConfig model_config_{"conv4", "linear"};
  SolverFactory<float, CompositionalProblem> make_solver_;

  const Data* data_ = nullptr;
  const RunOptions* run_ = nullptr;
  std::vector<std::string> scored_names_;
  std::unique_ptr<TaskFamily> tasks_;
  std::unique_ptr<CompositionalProblem<float>> problem_, plain_problem_;
  std::shared_ptr<Solver<float>> solver_;
  Maml* holdout_ = nullptr;
};

}  // namespace

std::unique_ptr<Application> make_maml() { return std::make_unique<Maml>(); }

}  // namespace nestgrad
