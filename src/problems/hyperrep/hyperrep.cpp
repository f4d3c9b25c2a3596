#include <fmt/core.h>

#include "base/text.h"
#include "model/model_config.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "problems/experiment.h"
#include "problems/hyperrep/hyperrep_problem.h"

namespace nestgrad {
namespace {

class Hyperrep final : public Application {
 public:
  Settings defaults() const override {
    return ModelConfig::with_defaults({{"model.kind", "auto"},
                                       {"problem.weight_decay", "auto"},
                                       {"solver.scaling", "adam"},
                                       {"solver.alpha", "auto"},
                                       {"solver.beta", "auto"},
                                       {"solver.lambda", "auto"},
                                       {"solver.eta", "auto"},
                                       {"solver.radius", 10.0},
                                       {"solver.unit_direction", true},
                                       {"solver.batch", kBatch},
                                       {"solver.batches", "shared"},
                                       {"solver.output", "average"},
                                       {"sgd.scaling", "adam"},
                                       {"sgd.rate", "auto"},
                                       {"sgd.batch", kBatch}});
  }

  DataNeeds needs() const override { return model_config_.needs(); }

  void declare(Options& option) override {
    option("problem.l2", options_.l2, kNonNegative,
           "The weight of |y|^2 in the lower level, which makes it strongly convex");
    option("problem.weight_decay", options_.weight_decay, kNonNegative,
           "The weight of |x|^2 / 2 in the upper level");
    model_config_.declare(option);
    model_config_.model.needs_body = true;
    make_solver_ = read_bilevel_solver<float>(option);
    batch_ = option.resolved().find("solver.batch")->value.integer;
    sgd_.declare(option);
  }

  void bind(const Data& data, const RunOptions& run, const Notify& notify) override {
    data_ = &data;
    run_ = &run;
    model_config_.settle_kind(data.schema);
    whole_.emplace(model_config_.classifier(data.schema, std::ssize(data.schema.classes), notify));
    body_.emplace(make_body(model_config_.model, data.schema.shape), data.schema,
                  model_config_.augmentation);
    lower_ = {&data.train, data.train.labels.codes};
    const Dataset& upper = data.validation.empty() ? data.train : data.validation;
    upper_ = {&upper, upper.labels.codes};
    if (data.validation.empty()) {
      notify("without --validation, both levels draw from the training rows");
    }
  }

  SelectionCriterion criterion() const override {
    constexpr Index kSteps = 2000;
    return {.source = Holdout::Source::kTrainingRows,
            .metric = "test_accuracy",
            .least_gain = 0.002,
            .usual_steps = kSteps,
            .most_steps = model_config_.most_steps(kSteps),
            .tuned = {"problem.l2", "problem.weight_decay"}};
  }

  void choose(Settings& settings) override {
    choose_plain_estimates(settings);
    const Index held_out = data_->test.rows + data_->validation.rows;
    model_config_.choose(settings, data_->schema, 2 * batch_,
                         held_out > 0 ? held_out : data_->train.rows);
    settings.choose("problem.weight_decay", rounded(5.0 / upper_.data->rows));
    StableStepSize stable_step(*whole_, lower_, data_->train.rows, run_->key("model"));
    const auto plain_rate = [&] { return stable_step(batch_, 0); };
    choose_scaling(settings, "solver", true, "alpha", plain_rate, 3 * kAdamRate);
    choose_scaling(settings, "sgd", true, "rate", plain_rate, 3 * kAdamRate);
    // The last layer's curvature grows with the number of features, each of which is about 1.
    const double head_rate = std::min(0.1, 8.0 / body_->outputs());
    settings.choose("solver.beta", rounded(head_rate));
    settings.choose("solver.lambda", rounded(head_rate / 2));
  }

  std::vector<Phase> plan() override {
    solver_ = make_solver_(
        problem_.emplace(*body_, lower_, upper_, whole_->outputs(), options_, run_->key("model")));
    const std::shared_ptr<Solver<float>> plain =
        make_sgd(cross_entropy_objective(*whole_, lower_, data_->train.rows, options_.weight_decay,
                                         run_->key("model")),
                 sgd_);
    return {{Phase::Role::kMain, kMainPhase, run_->steps, solver_,
             [this] { return accuracies(*whole_, *data_, answer()); }},
            Phase{Phase::Role::kBaseline, "cross_entropy", run_->steps, plain,
                  [this, plain] { return accuracies(*whole_, *data_, frozen(plain->answer().x)); }}
                .following_main()};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (model_config_.model.kind != "linear") return std::nullopt;
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude() override {
    Findings findings{.remarks = fmt::format(
                          "Learnt {}; `nestgrad predict DIR DATA --features` gives them for any "
                          "rows.\n",
                          count_of(body_->outputs(), "feature"))};
    findings.result.put("x", solver_->answer().x);
    findings.result.put("y", solver_->answer().y);
    TrainedModel{model_config_.model, data_->schema, answer()}.save(findings.result);
    return findings;
  }

 private:
  static constexpr Index kBatch = 256;

  FrozenModel frozen(const ConstView<float>& parameters) {
    return whole_->freeze(parameters, data_->train, Population(data_->train.rows));
  }

  FrozenModel answer() {
    Vector<float> joined(whole_->parameter_count());
    joined << solver_->answer().x, solver_->answer().y;
    return frozen(joined);
  }

  HyperrepOptions options_;
  Index batch_ = 0;
  ModelConfig model_config_{"lenet", "mlp"};
  SgdOptions sgd_;
  SolverFactory<float, BilevelProblem> make_solver_;

  const Data* data_ = nullptr;
  const RunOptions* run_ = nullptr;
  Examples lower_;
  Examples upper_;
  std::optional<Model> body_;
  std::optional<Classifier> whole_;
  std::optional<HyperrepProblem> problem_;
  std::shared_ptr<Solver<float>> solver_;
};

}  // namespace

std::unique_ptr<Application> make_hyperrep() { return std::make_unique<Hyperrep>(); }

}  // namespace nestgrad
