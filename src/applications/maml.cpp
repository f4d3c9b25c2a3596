#include <fmt/core.h>

#include <algorithm>

#include "applications/application.h"
#include "applications/maml_problem.h"
#include "applications/model_file.h"
#include "applications/tasks.h"
#include "applications/training.h"
#include "applications/weights.h"
#include "core/text.h"

namespace nestgrad {
namespace {

ScoredTasks::Score worst_of(const std::vector<ScoredTasks::Score>& scores) {
  return std::ranges::min(scores, {}, &ScoredTasks::Score::accuracy);
}

class Maml final : public Application {
 public:
  Settings defaults() const override {
    return {{"run.steps", 2000},
            {"problem.inner_step", "auto"},
            {"problem.weight_decay", "auto"},
            {"solver.batch", 64},
            {"solver.eta_x", "auto"},
            {"solver.eta_y", "auto"},
            {"solver.output", "average"}};
  }

  DataNeeds needs() const override { return {.training_groups = true}; }

  void declare(Options& option) override {
    options_.inner.declare(option);
    option("problem.weight_decay", options_.weight_decay, kNonNegative, "The weight of |w|^2 / 2");
    model_.declare(option);
    make_solver_ = read_compositional_solver<float>(option, Composition::kPrimal);
    batch_ = option.resolved().find("solver.batch")->value.integer;
  }

  void bind(const Data& data, const RunOptions& run, const Notify& notify) override {
    data_ = &data;
    run_ = &run;
    classifier_.emplace(model_, data.schema, std::ssize(data.schema.classes));
    train_ = {&data.train, data.train.labels.codes};
    if (!data.test.empty()) scored_.push_back({"test", {train_, data.test, notify}});
    if (!data.validation.empty())
      scored_.push_back({"validation", {train_, data.validation, notify}});
    if (scored_.empty()) scored_.push_back({"train", {train_, data.train, notify}});
  }

  void choose(Settings& settings) override {
    settings.choose("problem.weight_decay", rounded(10.0 / data_->train.rows));
    StableStep stable_step(*classifier_, train_, data_->train.rows, run_->key("model"));
    const double step = stable_step(batch_, settings.find("problem.weight_decay")->value.real);
    settings.choose("problem.inner_step", rounded(step));
    settings.choose("solver.eta_x", rounded(0.5 * step));
    settings.choose("solver.eta_y", rounded(0.05 / data_->train.groups.names.size()));
  }

  std::vector<Phase> plan() override {
    solver_ = make_solver_(problem_.emplace(*classifier_, train_, options_, run_->key("model")));
    MamlOptions averaged = options_;
    averaged.plain = true;
    const std::shared_ptr<Solver<float>> plain =
        make_solver_(plain_problem_.emplace(*classifier_, train_, averaged, run_->key("model")));
    return {{Phase::Role::kMain, kMainPhase, run_->steps, solver_,
             [this] { return evaluate(*solver_); }},
            {Phase::Role::kBaseline, "plain_maml", run_->steps, plain,
             [this, plain] { return evaluate(*plain); }, kMainPhase}};
  }

  Findings conclude() override {
    const Answer<float> answer = solver_->answer();
    const Weights weights(data_->train.groups.names, answer.y.cast<double>());
    const auto worst =
        worst_of(scored_[0].tasks.scores(*classifier_, answer.x, options_.inner.size));
    Findings findings{
        .files = {weights.csv()},
        .remarks = fmt::format("The worst task on the {} rows is {}. {}", scored_[0].name,
                               quote(worst.task), weights.digest("task"))};
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    findings.result.put_texts("names", weights.names);

    TrainedModel model{model_, data_->schema, {answer.x.begin(), answer.x.end()}};
    model.inner_step = options_.inner.size;
    model.adapt(data_->train);
    model.save(findings.result);
    return findings;
  }

 private:
  struct Scored {
    std::string name;
    ScoredTasks tasks;
  };

  /// The first set's figures by task have no prefix.
  Metrics evaluate(const Solver<float>& solver) {
    Metrics metrics;
    for (const Scored& set : scored_) {
      const auto scores = set.tasks.scores(*classifier_, solver.answer().x, options_.inner.size);
      double mean = 0, right = 0, rows = 0;
      for (const ScoredTasks::Score& score : scores) {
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
  Index batch_ = 0;
  ModelOptions model_;
  SolverFactory<float, CompositionalProblem> make_solver_;

  const Data* data_ = nullptr;
  const RunOptions* run_ = nullptr;
  Examples train_;
  std::vector<Scored> scored_;
  std::optional<Classifier> classifier_;
  std::optional<MamlProblem> problem_, plain_problem_;
  std::shared_ptr<Solver<float>> solver_;
};

}  // namespace

std::unique_ptr<Application> make_maml() { return std::make_unique<Maml>(); }

}  // namespace nestgrad
