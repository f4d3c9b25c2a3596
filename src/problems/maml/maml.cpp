// The `maml` problem learns a model that adapts well, in one gradient step, even to the worst of
// several tasks. The main phase solves MamlProblem, or FewShotProblem for few-shot episodes, and a
// TaskFamily hides the difference between the two. A baseline runs plain MAML, which weights all
// tasks equally. See docs/methods/maml.md.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "nestgrad/core/error.h"
#include "problems/accuracy_answer.h"
#include "problems/catalog.h"
#include "problems/losses.h"
#include "problems/maml/task_family.h"
#include "problems/maml/task_screen.h"
#include "problems/weights.h"

namespace nestgrad {
namespace {

TaskScore worst_of(const std::vector<TaskScore>& scores) {
  return std::ranges::min(scores, {}, &TaskScore::accuracy);
}

/// Few-shot episodes draw the same rows many times, so their accuracy gets no interval.
std::string tasks_answer(const std::vector<TaskScore>& scores, const std::string& rows,
                         bool is_few_shot) {
  double mean = 0;
  for (const TaskScore& score : scores) mean += score.accuracy / scores.size();
  const TaskScore worst = worst_of(scores);
  const bool is_fair = rows != "train";
  return fmt::format(
      "After adapting to each of {}, the model's mean accuracy on their {} rows is {:.1f}%. The "
      "worst task is {}, with {} on {}.{}",
      count_of(std::ssize(scores), "task"), is_fair ? rows : "training", 100 * mean,
      quote(worst.task),
      is_fair && !is_few_shot ? share_with_interval(worst.accuracy, worst.rows)
                              : fmt::format("{:.1f}%", 100 * worst.accuracy),
      count_of(worst.rows, "row"),
      is_fair ? "" : " It has learnt from those rows, so how it does on new ones is not known.");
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

struct MamlConfig final : ProblemConfig {
  void declare(Options& option) override {
    episode.declare(option);
    ways_are_auto = option.is_automatic("problem.ways");
    asks_for_episodes = option.has("problem.shots") || option.has("problem.queries");
    option("problem.zero_head", objective.zero_head,
           "Start each episode from a last layer of zeros, and learn only the layers below it");
    option(
        "problem.training_ways", objective.training_ways, {0, 200},
        "Classes in an episode that is trained on, with the exact pullback; 0 means problem.ways");
    objective.inner.declare(option, true);
    option("problem.weight_decay", objective.weight_decay, kNonNegative, "The weight of |w|^2 / 2");
    option("problem.screen", screens, "Give no weight to a task whose labels seem to be random");
    screen_is_auto = option.is_automatic("problem.screen");
    option("problem.evenness", objective.weighting.evenness, kNonNegative,
           "The excess loss that doubles a task's weight; with 0 the worst tasks take all of it");
    model.declare(option);
    warp_is_auto = option.is_automatic("augment.warp");
    sets_norm_rows = option.has("model.norm_rows");
    make_solver = read_compositional_solver<float>(option, Composition::kPrimal);
    const Setting* beta = option.resolved().find("solver.beta");
    batch = option.resolved().integer("solver.batch");
    beta_is_not_one = option.has("solver.beta") && beta != nullptr && beta->value.real != 1;
  }

  DataNeeds needs() const override {
    const auto few_shot = [this](const Dataset& train) {
      return ways_are_auto ? asks_for_episodes || suits_episodes(train) : episode.ways > 0;
    };
    return model.needs({.training_groups = true, .own_classes = few_shot});
  }
  const ModelConfig* model_config() const override { return &model; }
  /// A schema without classes is one for few-shot episodes, which have a default model of their
  /// own.
  ModelConfig model_for(const Schema& schema) const {
    return schema.classes.empty() ? model.with_image_default("resnet8") : model;
  }

  MamlOptions objective;
  EpisodeOptions episode;
  ModelConfig model{"conv4", "linear"};
  SolverFactory<float, CompositionalProblem> make_solver;
  Index batch = 0;
  bool screens = false;
  bool screen_is_auto = false;
  /// These record what the user set, because few-shot episodes imply or forbid some settings.
  bool ways_are_auto = false;
  bool asks_for_episodes = false;
  bool warp_is_auto = false;
  bool sets_norm_rows = false;
  bool beta_is_not_one = false;
};

class Maml final : public Experiment {
 public:
  Maml(const MamlConfig& config, const Data& data, const RunOptions& run, const Notify& notify)
      : config_(config),
        data_(data),
        run_(run),
        model_(config.model_for(data.schema).resolved(data.schema, run.threads)),
        episode_(config.episode),
        screens_(config.screen_is_auto ? !model_.is_module() : config.screens) {
    TaskFamily::Setup setup{data, {}, model_, config.objective, run.key("model"), notify};
    const auto score = [&](const char* name, const Dataset& set) {
      if (set.empty()) return;
      scored_names_.emplace_back(name);
      setup.scored.push_back(&set);
    };
    score("test", data.test);
    score("validation", data.validation);
    if (scored_names_.empty()) score("train", data.train);
    // The schema has no classes if `needs().own_classes` chose few-shot episodes.
    if (data.schema.classes.empty()) {
      resolve_episode_options(notify);
      tasks_ = make_few_shot_tasks(setup, episode_);
    } else {
      tasks_ = make_labelled_tasks(setup);
    }
    if (screens_ && tasks_->names().size() > 1) screen_ = TaskScreen(*tasks_, data.statistics);
  }

  SelectionCriterion criterion() const override {
    const bool few_shot = data_.schema.classes.empty();
    const std::string metric = "worst_task_accuracy";
    const Index steps = few_shot ? 6000 : 2000;
    return {.source = few_shot ? Holdout::Source::kTrainingTasks : Holdout::Source::kTrainingRows,
            .metric = metric,
            .validation_metric = data_.validation.empty() ? ""
                                 : data_.test.empty()     ? metric
                                                          : "validation_" + metric,
            .least_gain = 0.002,
            .usual_steps = steps,
            .most_steps = few_shot ? 2 * steps : model_.most_steps(steps),
            .tuned = {"problem.inner_step", "problem.weight_decay"},
            .rows_of_a_sample = few_shot ? episode_.rows() : 1};
  }

  void choose_defaults(Settings& settings) override {
    settings.choose("problem.ways", episode_.ways);
    settings.choose("problem.screen", screens_);
    settings.choose("augment.warp", model_.augmentation.warp);
    tasks_->choose_defaults(settings);
  }

  std::vector<Phase> make_phases() override {
    if (episode_.ways == 0 && config_.objective.inner.pullback == Pullback::kExact)
      throw InputError("the exact pullback is only for few-shot episodes (problem.ways)");
    MamlOptions averaged = config_.objective;
    averaged.weighting = {.plain = true};
    problem_ = tasks_->problem(screened_objective());
    plain_problem_ = tasks_->problem(averaged);
    solver_ = config_.make_solver(*problem_);
    const std::shared_ptr<Solver<float>> plain = config_.make_solver(*plain_problem_);
    return {{Phase::Role::kMain, kMainPhase, run_.steps, solver_,
             [this] { return evaluate(*solver_); }},
            Phase{Phase::Role::kBaseline, "plain_maml", run_.steps, plain,
                  [this, plain] { return evaluate(*plain); }, kMainPhase}
                .following_main()};
  }

  Metrics losses(LossSample sample) override {
    return objective_values(*problem_, *solver_, sample);
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!model_.traits().smooth || episode_.ways > 0) return std::nullopt;
    return config_.objective.inner.without_expected_failures(
        nestgrad::check_derivatives(*problem_));
  }

  Findings conclude(Experiment* holdout) override {
    const Answer<float> answer = solver_->answer();
    const TaskWeighting weighting(std::ssize(tasks_->names()), screened_objective().weighting);
    const Weights weights = weights_of(weighting, answer);
    const Maml& scored =
        holdout != nullptr && data_.test.empty() ? dynamic_cast<Maml&>(*holdout) : *this;
    const std::string rows = &scored == this ? scored_names_[0] : "held-out";
    const std::vector<TaskScore> scores = scored.tasks_->scores(0, scored.solver_->answer().x);
    std::string table = "task,accuracy,rows\n";
    for (const TaskScore& score : scores) {
      table += fmt::format("{},{},{}\n", csv_cell(score.task), score.accuracy, score.rows);
    }
    Findings findings{
        .files = {weights.csv(), {"tasks.csv", table}},
        .remarks = weights.summary("task"),
        .figures = {accuracy_bars(scores, rows), weights.figure("task")},
        .answer = screen_.dropped_sentence() +
                  tasks_answer(screen_.without_dropped(scores), rows, episode_.ways > 0),
        .advice =
            "tasks.csv has each task's accuracy. For a new task, give `nestgrad "
            "predict` a few labelled rows of it with --adapt FILE."};
    findings.notes = screen_.notes();
    findings.result.put("x", answer.x);
    findings.result.put("y", weighting.weights(answer.y));
    findings.result.put_texts("names", weights.names);
    const TrainedModel trained = tasks_->trained(answer.x);
    trained.save(findings.result);
    scored.tasks_->add_importance(
        &scored == this ? trained : scored.tasks_->trained(scored.solver_->answer().x), findings);
    return findings;
  }

 private:
  MamlOptions screened_objective() const {
    MamlOptions options = config_.objective;
    options.weighting.learnability = screen_.learnability();
    return options;
  }

  /// Without problem.evenness, the weights are not a smooth function of the losses, and get no
  /// intervals.
  Weights weights_of(const TaskWeighting& weighting, const Answer<float>& answer) {
    Weights weights(tasks_->names(), weighting.weights(answer.y).cast<double>());
    if (config_.objective.weighting.evenness == 0) return weights;
    // Early stopping ends no run before half of the usual steps.
    const Index steps = run_.early_stop ? criterion().usual_steps / 2 : run_.steps;
    const auto [losses, errors] =
        tasks_->losses(answer.x, static_cast<double>(config_.batch) * std::max<Index>(steps, 1));
    if (losses.size() == 0 || !errors.allFinite()) return weights;
    const auto [low, high] = weighting.intervals(answer.y, losses, errors);
    weights.low = low.cwiseMin(weights.values);
    weights.high = high.cwiseMax(weights.values);
    return weights;
  }

  /// Chooses the number of ways if it is "auto", refuses settings that episodes cannot work with,
  /// and makes batch norm take one episode at a time.
  void resolve_episode_options(const Notify& notify) {
    if (config_.ways_are_auto) {
      episode_.ways = 5;
      notify(fmt::format("taking 5-way {}-shot episodes; problem.ways = 0 would keep the labels",
                         episode_.shots));
    }
    if (config_.beta_is_not_one) {
      throw InputError(
          "few-shot episodes need solver.beta = 1: a model that was adapted to earlier episodes "
          "knows nothing of the present classes");
    }
    if (episode_.rows() > ModelOptions::kMostNormRows) {
      throw InputError(
          fmt::format("an episode has at most {} rows; lower problem.ways, shots or queries",
                      ModelOptions::kMostNormRows));
    }
    if (config_.sets_norm_rows && model_.options.norm_rows != episode_.rows()) {
      throw InputError(
          fmt::format("batch norm takes a whole episode at a time; leave model.norm_rows unset, or "
                      "set it to {}",
                      episode_.rows()));
    }
    model_.options.norm_rows = episode_.rows();
    // A class has few images, which these models would memorize.
    if (config_.warp_is_auto && model_.traits().has_batch_statistics)
      model_.augmentation.warp = 0.2;
  }

  /// Scores each set. The worst and the mean task accuracy of the first set have no prefix.
  /// Those two leave out the tasks on which nothing can be learned.
  Metrics evaluate(const Solver<float>& solver) {
    Metrics metrics;
    for (std::size_t set = 0; set < scored_names_.size(); ++set) {
      const std::vector<TaskScore> scores = tasks_->scores(set, solver.answer().x);
      const std::vector<TaskScore> kept = screen_.without_dropped(scores);
      double mean = 0, right = 0, rows = 0;
      for (const TaskScore& score : kept) mean += score.accuracy / kept.size();
      for (const TaskScore& score : scores) {
        right += score.accuracy * score.rows;
        rows += score.rows;
      }
      const std::string& name = scored_names_[set];
      const std::string prefix = set == 0 ? "" : name + '_';
      metrics.insert(metrics.end(), {{prefix + "worst_task_accuracy", worst_of(kept).accuracy},
                                     {prefix + "mean_task_accuracy", mean},
                                     {name + "_accuracy", right / rows}});
    }
    return metrics;
  }

  const MamlConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  ModelConfig model_;
  EpisodeOptions episode_;
  bool screens_;
  TaskScreen screen_;
  std::vector<std::string> scored_names_;
  std::unique_ptr<TaskFamily> tasks_;
  std::unique_ptr<CompositionalProblem<float>> problem_, plain_problem_;
  std::shared_ptr<Solver<float>> solver_;
};

}  // namespace

ProblemDescription describe_maml() {
  Settings defaults{{"solver.output", "average"}};
  for (const char* key : {"model.kind", "problem.ways", "problem.inner_step", "problem.pullback",
                          "problem.weight_decay", "solver.batch", "solver.beta", "solver.scaling",
                          "solver.eta_x", "solver.eta_y", "problem.training_ways", "augment.warp",
                          "problem.screen", "problem.evenness"}) {
    defaults.set(key, "auto");
  }
  return describe_problem<MamlConfig, Maml>("maml",
                                            "a model that adapts well even to the worst task",
                                            Nesting::kPrimal, ModelConfig::with_defaults(defaults));
}

}  // namespace nestgrad
