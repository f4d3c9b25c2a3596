#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "applications/application.h"
#include "applications/few_shot_problem.h"
#include "applications/learner.h"
#include "applications/model_file.h"
#include "applications/training.h"
#include "applications/weights.h"
#include "core/text.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

TaskScore worst_of(const std::vector<TaskScore>& scores) {
  return std::ranges::min(scores, {}, &TaskScore::accuracy);
}

/// Its tasks either keep their labels, or are met in few-shot episodes.
class Maml final : public Application {
 public:
  Settings defaults() const override {
    Settings settings{{"solver.output", "average"}};
    for (const char* key : {"run.steps", "model.kind", "problem.ways", "problem.inner_step",
                            "problem.pullback", "problem.weight_decay", "solver.batch",
                            "solver.beta", "solver.scaling", "solver.eta_x", "solver.eta_y"}) {
      settings.set(key, "auto");
    }
    return Learner::with_defaults(settings);
  }

  DataNeeds needs() const override {
    const auto few_shot = [this](const Dataset& train) {
      return ways_are_auto_ ? episode_.shots > 1 || suits_episodes(train) : episode_.ways > 0;
    };
    return learner_.needs({.training_groups = true, .own_classes = few_shot});
  }

  void declare(Options& option) override {
    episode_.declare(option);
    ways_are_auto_ = option.is_automatic("problem.ways");
    option("problem.test_episodes", test_episodes_, {1, 1e6}, "Episodes that score each task");
    option("problem.zero_head", options_.zero_head,
           "Start each episode from a last layer of zeros, and learn only the layers below it");
    options_.inner.declare(option);
    option("problem.weight_decay", options_.weight_decay, kNonNegative, "The weight of |w|^2 / 2");
    learner_.declare(option);
    make_solver_ = read_compositional_solver<float>(option, Composition::kPrimal);
    batch_ = option.has("solver.batch") ? option.resolved().find("solver.batch")->value.integer : 0;
    tracks_ = option.has("solver.beta") && option.resolved().find("solver.beta")->value.real != 1;
  }

  void bind(const Data& data, const RunOptions& run, const Notify& notify) override {
    data_ = &data;
    run_ = &run;
    learner_.prefer(data.schema, "conv4", "linear");
    if (!data.test.empty()) scored_.push_back({"test", &data.test});
    if (!data.validation.empty()) scored_.push_back({"validation", &data.validation});
    if (scored_.empty()) scored_.push_back({"train", &data.train});
    if (data.schema.classes.empty()) return bind_episodes(notify);

    classifier_.emplace(learner_.classifier(data.schema, std::ssize(data.schema.classes), notify));
    train_ = {&data.train, data.train.labels.codes};
    for (Scored& set : scored_) set.tasks.emplace(train_, *set.data, notify);
  }

  void choose(Settings& settings) override {
    settings.choose("problem.ways", episode_.ways);
    if (episodes_) return choose_for_episodes(settings);
    if (batch_ == 0) batch_ = 64;
    const Index step_rows = batch_ * std::ssize(task_names());
    learner_.choose(settings, *data_, 3 * step_rows);
    settings.choose("run.steps", 2000);
    settings.choose("run.epoch_steps", (data_->train.rows + step_rows - 1) / step_rows);
    settings.choose("solver.batch", batch_);
    settings.choose("solver.beta", 0.5);
    settings.choose("problem.pullback", "first-order");
    settings.choose("problem.weight_decay", rounded(10.0 / data_->train.rows));
    StableStep stable_step(*classifier_, train_, data_->train.rows, run_->key("model"));
    const double step = stable_step(batch_, settings.find("problem.weight_decay")->value.real);
    settings.choose("problem.inner_step", rounded(step));
    choose_scaling(settings, "solver", learner_.model.convolutional(), "eta_x",
                   [&] { return 0.5 * step; });
    settings.choose("solver.eta_y", rounded(0.05 / task_names().size()));
  }

  std::vector<Phase> plan() override {
    solver_ = make_solver_(add_problem(options_));
    MamlOptions averaged = options_;
    averaged.plain = true;
    const std::shared_ptr<Solver<float>> plain = make_solver_(add_problem(averaged));
    return {{Phase::Role::kMain, kMainPhase, run_->steps, solver_,
             [this] { return evaluate(*solver_); }},
            {Phase::Role::kBaseline, "plain_maml", run_->steps, plain,
             [this, plain] { return evaluate(*plain); }, kMainPhase}};
  }

  Findings conclude() override {
    const Answer<float> answer = solver_->answer();
    const Weights weights(task_names(), answer.y.cast<double>());
    const std::vector<TaskScore> scores = scores_of(scored_[0], answer.x);
    std::string table = "task,accuracy\n";
    for (const TaskScore& score : scores) {
      table += fmt::format("{},{}\n", csv_cell(score.task), score.accuracy);
    }
    Findings findings{
        .files = {weights.csv(), {"tasks.csv", table}},
        .remarks = fmt::format("The worst task on the {} rows is {}. {}", scored_[0].name,
                               quote(worst_of(scores).task), weights.digest("task"))};
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    findings.result.put_texts("names", weights.names);

    TrainedModel model{learner_.model, data_->schema,
                       classifier_->freeze(answer.x, data_->train, Population(data_->train.rows))};
    model.inner_step = options_.inner.size;
    model.ways = episode_.ways;
    if (!episodes_) model.adapt(data_->train);
    model.save(findings.result);
    return findings;
  }

 private:
  /// It has tasks or episodes.
  struct Scored {
    std::string name;
    const Dataset* data;
    std::optional<ScoredTasks> tasks = {};
    std::optional<Episodes> episodes = {};
  };

  void bind_episodes(const Notify& notify) {
    if (tracks_) {
      throw InputError(
          "few-shot episodes need solver.beta = 1: a model that was adapted to earlier episodes "
          "knows nothing of the present classes");
    }
    if (ways_are_auto_) {
      episode_.ways = 5;
      notify(fmt::format("taking 5-way {}-shot episodes; problem.ways = 0 would keep the labels",
                         episode_.shots));
    }
    learner_.model.norm_rows = episode_.rows();
    classifier_.emplace(learner_.classifier(data_->schema, episode_.ways, notify));
    episodes_.emplace(data_->train, episode_, notify);
    for (Scored& set : scored_) {
      set.episodes.emplace(*set.data, episode_,
                           set.name == "train" ? [](const std::string&) {} : notify);
    }
  }

  void choose_for_episodes(Settings& settings) {
    if (batch_ == 0) batch_ = 8;
    const Index step_rows = batch_ * episode_.rows();
    settings.choose("run.steps", 6000);
    settings.choose("run.metrics_every", 2000);
    settings.choose("run.epoch_steps", (data_->train.rows + step_rows - 1) / step_rows);
    learner_.choose(settings, *data_, step_rows);
    settings.choose("solver.batch", batch_);
    settings.choose("solver.beta", 1.0);
    settings.choose("problem.pullback", "finite-difference");
    settings.choose("problem.weight_decay", 0.0);
    // The step gives a class the logit step / ways times a product of features, each of about 1.
    settings.choose("problem.inner_step",
                    rounded(10.0 * episode_.ways / classifier_->feature_count()));
    choose_scaling(
        settings, "solver", true, "eta_x", [] { return 0.1; }, 3 * kAdamRate);
    settings.choose("solver.eta_y", rounded(1e-3 / task_names().size()));
  }

  const std::vector<std::string>& task_names() const {
    return episodes_ ? episodes_->names() : data_->train.groups.names;
  }

  CompositionalProblem<float>& add_problem(const MamlOptions& options) {
    const RandomKey key = run_->key("model");
    if (episodes_) return few_shot_problems_.emplace_back(*classifier_, *episodes_, options, key);
    return problems_.emplace_back(*classifier_, train_, options, key);
  }

  std::vector<TaskScore> scores_of(Scored& set, const ConstView<float>& model) {
    if (set.tasks) return set.tasks->scores(*classifier_, model, options_.inner.size);
    return few_shot_problems_.front().scores(*set.episodes, test_episodes_, model);
  }

  /// The first set's figures by task have no prefix.
  Metrics evaluate(const Solver<float>& solver) {
    Metrics metrics;
    for (Scored& set : scored_) {
      const std::vector<TaskScore> scores = scores_of(set, solver.answer().x);
      double mean = 0, right = 0, rows = 0;
      for (const TaskScore& score : scores) {
        mean += score.accuracy / scores.size();
        right += score.accuracy * score.rows;
        rows += score.rows;
      }
      const std::string prefix = metrics.empty() ? "" : set.name + '_';
      metrics.insert(metrics.end(), {{prefix + "worst_task_accuracy", worst_of(scores).accuracy},
                                     {prefix + "mean_task_accuracy", mean},
                                     {set.name + "_accuracy", right / rows}});
    }
    return metrics;
  }

  MamlOptions options_;
  EpisodeOptions episode_;
  bool ways_are_auto_ = false;
  Index test_episodes_ = 200;
  /// 0 unless it is given.
  Index batch_ = 0;
  bool tracks_ = false;
  Learner learner_;
  SolverFactory<float, CompositionalProblem> make_solver_;

  const Data* data_ = nullptr;
  const RunOptions* run_ = nullptr;
  Examples train_;
  std::optional<Episodes> episodes_;
  std::vector<Scored> scored_;
  std::optional<Classifier> classifier_;
  std::deque<MamlProblem> problems_;
  std::deque<FewShotProblem> few_shot_problems_;
  std::shared_ptr<Solver<float>> solver_;
};

}  // namespace

std::unique_ptr<Application> make_maml() { return std::make_unique<Maml>(); }

}  // namespace nestgrad
