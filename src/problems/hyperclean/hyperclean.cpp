// The `hyperclean` problem estimates the probability that each training label is wrong. After an
// optional warm start, the main phase solves HypercleanProblem, which learns a weight for each row,
// and the phase `refit` then trains the model further under the estimated label noise. The
// baselines train on the noisy rows as they are, and on the trusted rows alone. See
// docs/methods/hyperclean.md.

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "model/cross_fitting.h"
#include "model/cross_validation.h"
#include "model/module_defaults.h"
#include "model/prediction/scores.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/hyperclean/class_shares.h"
#include "problems/hyperclean/content_report.h"
#include "problems/hyperclean/evaluation.h"
#include "problems/hyperclean/hyperclean_problem.h"
#include "problems/hyperclean/label_noise.h"
#include "problems/hyperclean/neighbour_evidence.h"
#include "problems/hyperclean/noise_evidence.h"
#include "problems/hyperclean/suspects.h"

namespace nestgrad {
namespace {

constexpr const char* kNoTrustedRowsNote =
    "No rows were trusted, so each label was judged by the other training rows. A mistake that "
    "most of them share goes unseen; "
    "--validation FILE gives rows that you have checked.";

/// Changes the labels of a random `share` of the rows, each to another class chosen uniformly.
void corrupt(std::vector<std::int32_t>& labels, Index classes, double share, Random random) {
  std::vector<Index> rows = row_numbers(std::ssize(labels));
  const Index count = std::llround(share * static_cast<double>(rows.size()));
  draw_to_front(rows, count, random);
  for (const Index row : std::span(rows).first(count)) {
    labels[row] =
        static_cast<std::int32_t>((labels[row] + 1 + random.below(classes - 1)) % classes);
  }
}

struct HypercleanConfig final : ProblemConfig {
  void declare(Options& option) override {
    option("problem.noise", noise, kShare,
           "For experiments: give this share of the training rows a wrong label");
    option("problem.doubt", doubt, kShare,
           "Without trusted rows: the upper loss assumes that this share of labels is random");
    option("problem.l2", l2, kNonNegative, "The weight of |y|^2 in the lower level");
    option.steps("problem.warm_start", warm_start, kNonNegative,
                 "Cross-entropy steps to take first; with folds, they end when they stop helping");
    option.steps(
        "problem.refit", refit_steps, kNonNegative,
        "Steps that then train the cleaned model on all rows, allowing for the noise; 0 for none");
    model.declare_with_folds(
        option, {"solver.alpha", "solver.beta", "solver.lambda", "sgd.rate", "sgd.scaling"});
    make_solver = read_bilevel_solver<float>(option);
    if ((!model.traits().has_curvature || model.is_cross_fitted()) &&
        option.resolved().text("solver.kind") == "fmbo") {
      option.refuse("solver.kind",
                    "needs exact Hessian-vector products, which " +
                        (model.traits().has_curvature ? "a model with folds" : model.options.kind) +
                        " does not have; use fdehbo");
    }
    sgd.declare(option);
  }

  DataNeeds needs() const override { return model.needs(); }
  const ModelConfig* model_config() const override { return &model; }

  double noise = 0;
  double doubt = 0.5;
  double l2 = 0;
  Index warm_start = 0;
  Index refit_steps = 0;
  ModelConfig model;
  SolverFactory<float, BilevelProblem> make_solver;
  SgdOptions sgd;
};

class Hyperclean final : public Experiment {
 public:
  Hyperclean(const HypercleanConfig& config, const Data& data, const RunOptions& run,
             const Notify& notify)
      : config_(config),
        data_(data),
        run_(run),
        model_(config.model.resolved(data.schema, run.threads)),
        classifier_(model_.classifier(data.schema, std::ssize(data.schema.classes), notify)),
        noisy_{&data.train, data.train.labels.codes},
        trusted_{&data.validation, data.validation.labels.codes} {
    corrupt(noisy_.labels, classifier_.outputs(), config.noise, Random(run.key("noise")));
    classifier_.assign_folds(data.train, noisy_.labels, run.key("folds"));
    classifier_.assign_folds(data.validation, trusted_.labels, run.key("trusted_folds"));
    if (has_trusted()) {
      trusted_.offsets = trusted_offsets(noisy_, data, notify);
    } else {
      notify(
          "without trusted rows (--validation), each label is judged by the other training rows");
    }
  }

  /// A linear model's loss is convex, so it tolerates longer steps on smaller batches, and needs
  /// fewer steps. It may also stop sooner, because the refit makes up for a solver that stopped
  /// short.
  SelectionCriterion criterion() const override {
    const Index steps = model_.is_module()         ? module_.steps(0.5)
                        : model_.is_cross_fitted() ? 100
                        : model_.is_linear()       ? 2000
                                                   : 4000;
    return {
        .source = has_trusted() ? Holdout::Source::kValidationRows : Holdout::Source::kTrainingRows,
        .metric = "test_loss",
        .validation_metric = !model_.is_cross_fitted() ? ""
                             : data_.test.empty()      ? "test_loss"
                                                       : "held_out_loss",
        .least_gain = model_.is_linear() || model_.is_cross_fitted() ? 0.02 : 0.005,
        .usual_steps = steps,
        .most_steps = model_.is_module() ? 0 : model_.most_steps(steps),
        .tuned = {"problem.l2", "sgd.rate"},
        .out_of_fold_rows = model_.is_cross_fitted() ? evaluation_.upper().data->rows : 0};
  }

  void choose_defaults(Settings& settings) override {
    choose_plain_estimates(settings);
    if (model_.is_cross_fitted()) choose_cross_fitted_defaults(settings);
    if (model_.is_module()) choose_module_defaults(settings);
    settings.choose("model.folds", model_.options.folds);
    settings.choose("problem.warm_start", 0);
    const auto choose_batch = [&](const char* key) {
      settings.choose(key, model_.is_linear() ? 128 : 256);
      return settings.integer(key);
    };
    const Index batch = choose_batch("solver.batch"), sgd_batch = choose_batch("sgd.batch");
    const Index scored = data_.test.rows + data_.validation.rows;
    model_.choose_defaults(settings, 4 * batch,
                           scored == 0 && model_.is_module() ? data_.train.rows : scored);
    const auto rows = static_cast<double>(data_.train.rows);
    settings.choose("problem.l2", rounded(2 / rows));
    // The refit makes 20 passes over the rows. Many more would let the model memorize wrong labels.
    const Index passes = 20 * (data_.train.rows + data_.validation.rows) / sgd_batch;
    settings.choose("problem.refit", std::clamp<Index>(passes, 1, 2000));
    const double decay = 2 * settings.number("problem.l2");
    StableStepSize stable_step(classifier_, noisy_, data_.train.rows, run_.key("model"));
    // A warm start leaves the model more sharply curved than it began.
    const double step = stable_step(batch, decay) / (settings.integer("problem.warm_start") == 0 ? 1
                                                     : model_.is_module() ? 10
                                                                          : 4);
    settings.choose("solver.beta", rounded(step));
    settings.choose("solver.lambda", rounded(step));
    // The weights' step grows with the rows, because each row gives only 1 / rows of the gradient.
    choose_scaling(
        settings, "solver", false, "alpha",
        [&] {
          return rows / (model_.is_cross_fitted() || model_.is_module() ? 4
                         : model_.is_linear()                           ? 50
                                                                        : 200);
        },
        10 * kAdamRate);
    choose_scaling(settings, "sgd", model_.is_deep(), "rate",
                   [&] { return (model_.is_linear() ? 1 : 0.5) * stable_step(sgd_batch, decay); });
  }

  std::vector<Phase> make_phases() override {
    std::vector<Phase> phases;
    if (config_.warm_start > 0) {
      const Training& warm = warm_.emplace(plain_training(noisy_));
      phases.push_back({Phase::Role::kPreparation, "warm_start", config_.warm_start, warm.method});
    }
    problem_.emplace(classifier_, noisy_, evaluation_.upper(), config_.l2, doubt(),
                     [this](View<float> y) {
                       if (!warm_) return classifier_.initialize(y, run_.key("model"));
                       y = warm_->model;
                     });
    solver_ = config_.make_solver(*problem_);
    // This view of y is taken once, because each call of answer() would bring all of x up to date.
    const ConstView<float> y = solver_->answer().y;
    phases.push_back({Phase::Role::kMain, kMainPhase, run_.steps, solver_,
                      [this, y] { return evaluation_.metrics(frozen(y, noisy_)); }});
    if (config_.refit_steps > 0) phases.push_back(refit_phase(y));
    if (!baseline_is_warm_start()) phases.push_back(baseline("noisy", noisy_));
    if (has_trusted()) phases.push_back(baseline("trusted_only", trusted_));
    return phases;
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!model_.traits().smooth) return std::nullopt;
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude(Experiment* holdout) override {
    const Answer<float> answer = solver_->answer();
    FrozenModel model = cleaned_model();
    LabelJudgement found = judge(model);
    // Without a test file, only the hold-out run has rows that its model has not seen.
    Hyperclean& unseen =
        holdout != nullptr && data_.test.empty() ? dynamic_cast<Hyperclean&>(*holdout) : *this;
    constexpr double kLeastAccuracy = 0.25;
    if (unseen.evaluation_.metrics(unseen.cleaned_model())[0].value < kLeastAccuracy) {
      found.withdraw(noisy_.labels);
    }

    const Suspects suspects(noisy_, found, answer.x);
    Findings findings{.files = suspects.files(data_),
                      .remarks = suspects.summary(),
                      .figures = {suspects.figure(data_.schema)}};
    if (has_content())
      findings.figures =
          content_figures(data_.schema, noisy_, trusted_, found, suspects.estimate());
    add_estimates(found, findings);
    if (!has_trusted()) findings.notes.push_back(kNoTrustedRowsNote);
    if (baseline_is_warm_start()) {
      findings.baselines = {{"noisy", unseen.evaluation_.metrics(unseen.plain_model("noisy"))}};
    }
    // With a hold-out run, only one of the two runs trains the other baselines.
    if (const auto [name, reason] = better_baseline(found, model, holdout == nullptr);
        !name.empty()) {
      model = plain_model(name);
      findings.revised = unseen.evaluation_.metrics(unseen.plain_model(name));
      findings.notes.push_back(
          fmt::format("The answer, which predict uses, is the plain model {}: {}.", name, reason));
    }
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    TrainedModel{model_.options, data_.schema, model}.save(findings.result);
    return findings;
  }

 private:
  bool has_trusted() const { return !data_.validation.empty(); }
  bool has_content() const { return data_.schema.content.has_features(); }
  double doubt() const { return has_trusted() ? 0 : config_.doubt; }

  /// A cross-fitted warm start that may run its course is the baseline too.
  bool baseline_is_warm_start() const {
    return model_.is_cross_fitted() &&
           config_.warm_start >= cross_fitted_steps(data_.schema, data_.train.rows);
  }

  void choose_cross_fitted_defaults(Settings& settings) {
    const Index rows = data_.train.rows;
    choose_cross_fitted_sgd(settings, model_.options, data_);
    settings.choose("solver.batch", cross_fitted_sgd(model_.options, data_).batch / 2);
    settings.choose("problem.warm_start", cross_fitted_steps(data_.schema, rows));
    settings.choose("problem.refit", cross_fitted_steps(data_.schema, rows) / 2);
    settings.choose("problem.l2", cross_fitted_decay(model_.options, data_) / 2);
  }

  /// A network learns the classes before it memorizes wrong labels, so a few passes suffice, and no
  /// hold-out run is needed to end them.
  void choose_module_defaults(Settings& settings) const {
    module_.choose_adam(settings, "sgd", "rate");
    settings.choose("sgd.batch", module_.batch());
    settings.choose("solver.batch", module_.batch());
    settings.choose("problem.warm_start", module_.steps(4));
    settings.choose("problem.refit", module_.steps(4));
    settings.choose("problem.l2", 0.0);
    settings.choose("data.holdout", 0.0);
  }

  /// Ordinary training on `examples`. Its penalty, relative to the sum of the rows' losses, is that
  /// of the lower level.
  Training plain_training(const Examples& examples, bool follows_warm_start = false) {
    const double weight_decay = 2 * config_.l2 * data_.train.rows / examples.data->rows;
    Objective objective = cross_entropy_objective(classifier_, examples, examples.data->rows,
                                                  weight_decay, run_.key("model"));
    if (follows_warm_start) objective.initialize = [this](View<float> x) { x = warm_->model; };
    return make_training(classifier_, std::move(objective), config_.sgd,
                         [&] { return held_out_loss(classifier_, examples); });
  }

  /// A module's baseline on the noisy rows goes on from the warm start for as long as the refit.
  Phase baseline(const std::string& name, const Examples& examples) {
    const bool goes_on = model_.is_module() && warm_ && refit_ && &examples == &noisy_;
    const Training plain =
        baselines_.emplace(name, plain_training(examples, goes_on)).first->second;
    const Index rows = examples.data->rows;
    return {.role = Phase::Role::kBaseline,
            .name = name,
            .steps = goes_on                    ? config_.refit_steps
                     : model_.is_module()       ? ModuleDefaults(classifier_, rows).steps(5)
                     : model_.is_cross_fitted() ? cross_fitted_steps(data_.schema, rows)
                                                : run_.steps,
            .method = plain.method,
            .evaluate = [this, plain,
                         &examples] { return evaluation_.metrics(frozen(plain.model, examples)); },
            .follows_main = !model_.is_cross_fitted() && !model_.is_module()};
  }

  /// The noise that the refit trains under, which is estimated with the solver's model.
  const LabelNoise& refit_noise() {
    if (refit_noise_) return *refit_noise_;
    const FrozenModel model = frozen(solver_->answer().y, noisy_);
    if (!model_.is_cross_fitted()) {
      return refit_noise_.emplace(classifier_, noisy_, model, !has_trusted());
    }
    LabelledLogits rows = evaluation_.logits_of(model, noisy_);
    return refit_noise_.emplace(has_content() ? neighbours().noise(std::move(rows))
                                              : NoiseEvidence(rows).noise());
  }

  const NeighbourEvidence& neighbours() {
    return neighbours_ ? *neighbours_ : neighbours_.emplace(data_.schema, noisy_, trusted_);
  }

  Phase refit_phase(const ConstView<float>& y) {
    const auto loss = [this](std::span<const double> chances, std::int32_t label) {
      return -std::log(std::inner_product(chances.begin(), chances.end(),
                                          refit_noise().likelihoods(label).begin(), 0.0));
    };
    // Steps as long as the warm start's would undo much of what that has found.
    SgdOptions sgd = config_.sgd;
    if (warm_ && !model_.is_module()) sgd.rate.value *= 0.3;
    const Training& refit = refit_.emplace(
        make_training(classifier_,
                      refit_objective(classifier_, noisy_, trusted_, y, 2 * config_.l2,
                                      [this]() -> const LabelNoise& { return refit_noise(); }),
                      sgd, [&] { return held_out_loss(classifier_, noisy_, loss); }));
    return {Phase::Role::kFollowUp, "refit", config_.refit_steps, refit.method,
            [this] { return evaluation_.metrics(cleaned_model()); }};
  }

  /// Overlap is told from noise by out-of-fold logits. The same is done for any table without
  /// trusted rows, where a model that has memorized some labels errs towards leaving them alone.
  LabelJudgement judge(const FrozenModel& model) {
    const LabelledLogits rows = evaluation_.logits_of(model, noisy_);
    if (model_.is_cross_fitted() && has_content()) return neighbours().judge(rows);
    if (model_.is_cross_fitted()) {
      const NoiseEvidence evidence(rows);
      return evidence.judge(rows, refit_ ? refit_noise() : evidence.noise());
    }
    const LabelNoise noise(classifier_, noisy_, model);
    const bool is_table = data_.schema.external_shape.value_or(data_.schema.shape).size() == 1 &&
                          !data_.train.sparse();
    LabelJudgement found = is_table && !has_trusted() ? NoiseEvidence(rows).judge(rows, noise)
                                                      : judge_labels(rows, noise);
    const Index enough =
        model_.is_module() ? 4000 : std::max<Index>(2 * classifier_.parameter_count(), 2000);
    if (found.doubt == LabelJudgement::Doubt::kNone && data_.train.rows < enough) {
      found.doubt = LabelJudgement::Doubt::kFewRows;
    }
    return found;
  }

  void add_estimates(const LabelJudgement& found, Findings& findings) const {
    findings.metrics = {
        {"estimated_wrong_labels", std::round(found.share * static_cast<double>(data_.train.rows))},
        {"estimated_wrong_share", found.share}};
    if (found.range) {
      findings.details = {{"estimated_wrong_share_low", found.range->first},
                          {"estimated_wrong_share_high", found.range->second}};
    }
    // If problem.noise corrupted some labels, report how well the scores find them.
    std::vector<std::int32_t> wrong(data_.train.rows);
    std::ranges::transform(noisy_.labels, data_.train.labels.codes, wrong.begin(),
                           std::not_equal_to());
    if (std::ranges::count(wrong, 1) == 0) return;
    const Ranking ranking = rate_ranking(found.scores, wrong);
    findings.metrics.push_back({"suspects_average_precision", ranking.average_precision});
    findings.metrics.push_back({"suspects_auc", ranking.auc});
  }

  FrozenModel plain_model(const std::string& name) {
    return frozen(baselines_.contains(name) ? baselines_.at(name).model : warm_->model, noisy_);
  }

  /// Returns the name of the baseline that should be the answer in place of the cross-fitted model
  /// `cleaned`, and the reason. The name is empty if there is none.
  std::pair<std::string, std::string> better_baseline(const LabelJudgement& found,
                                                      const FrozenModel& cleaned, bool has_all) {
    std::vector<std::string> names;
    if (baseline_is_warm_start()) names.emplace_back("noisy");
    if (model_.is_cross_fitted() && has_all && run_.baselines) {
      for (const auto& entry : baselines_) names.push_back(entry.first);
    }
    if (names.empty()) return {};
    if (!has_trusted() && found.doubt != LabelJudgement::Doubt::kNone) {
      return {"noisy", "the cleaned model assumes wrong labels that the data cannot confirm"};
    }
    const std::vector<float> own =
        evaluation_.losses(cleaned, refit_ && !has_trusted() ? &refit_noise() : nullptr);
    std::string best;
    double lowest = kUnbounded;
    for (const std::string& name : names) {
      const LossComparison losses(evaluation_.losses(plain_model(name), nullptr), own);
      if (!(losses.first_is_clearly_lower() && losses.first < lowest)) continue;
      best = name;
      lowest = losses.first;
    }
    return {best, "it explains the held-out labels better than the cleaned model does"};
  }

  FrozenModel frozen(const ConstView<float>& point, const Examples& trained_on) {
    return classifier_.freeze(point, *trained_on.data, Population(trained_on.data->rows));
  }

  FrozenModel cleaned_model() {
    return frozen(refit_ ? refit_->model : solver_->answer().y, noisy_);
  }

  const HypercleanConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  const ModelConfig model_;
  Classifier classifier_;
  const ModuleDefaults module_{classifier_, data_.train.rows};
  Examples noisy_;
  Examples trusted_;
  const CleaningEvaluation evaluation_{classifier_, data_, noisy_, trusted_, doubt()};
  std::optional<HypercleanProblem> problem_;
  std::shared_ptr<Solver<float>> solver_;
  std::optional<Training> warm_;
  std::map<std::string, Training> baselines_;
  std::optional<Training> refit_;
  std::optional<LabelNoise> refit_noise_;
  std::optional<NeighbourEvidence> neighbours_;
};

}  // namespace

ProblemDescription describe_hyperclean() {
  return describe_problem<HypercleanConfig, Hyperclean>(
      "hyperclean", "which labels are wrong, with or without a few trusted rows", Nesting::kBilevel,
      ModelConfig::with_defaults({{"problem.l2", "auto"},
                                  {"problem.warm_start", "auto"},
                                  {"model.folds", "auto"},
                                  {"problem.refit", "auto"},
                                  {"solver.alpha", "auto"},
                                  {"solver.beta", "auto"},
                                  {"solver.lambda", "auto"},
                                  {"solver.eta", "auto"},
                                  {"solver.batch", "auto"},
                                  {"solver.batches", "shared"},
                                  {"solver.output", "average"},
                                  {"solver.radius", 10.0},
                                  {"sgd.rate", "auto"},
                                  {"sgd.scaling", "auto"},
                                  {"sgd.batch", "auto"}}));
}

}  // namespace nestgrad
