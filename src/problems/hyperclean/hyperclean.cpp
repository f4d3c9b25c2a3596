// The `hyperclean` problem estimates the probability that each training label is wrong. The main
// phase solves HypercleanProblem, which learns a weight for each row, and the phase `refit` then
// trains the model further under the estimated label noise. The baselines train on the noisy rows
// as they are, and on the trusted rows alone. See docs/methods/hyperclean.md.

#include "model/model_config.h"
#include "model/prediction/scores.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "problems/hyperclean/class_shares.h"
#include "problems/hyperclean/hyperclean_problem.h"
#include "problems/hyperclean/label_noise.h"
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
    option.steps(
        "problem.refit", refit_steps, kNonNegative,
        "Steps that then train the cleaned model on all rows, allowing for the noise; 0 for none");
    model.declare(option);
    make_solver = read_bilevel_solver<float>(option);
    if (!model.traits().has_curvature && option.resolved().text("solver.kind") == "fmbo") {
      option.refuse("solver.kind", "needs exact Hessian-vector products, which " +
                                       model.options.kind + " does not have; use fdehbo");
    }
    sgd.declare(option);
  }

  DataNeeds needs() const override { return model.needs(); }
  const ModelConfig* model_config() const override { return &model; }

  double noise = 0;
  double doubt = 0.5;
  double l2 = 0;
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
    const Index steps = model_.is_linear() ? 2000 : 4000;
    return {
        .source = has_trusted() ? Holdout::Source::kValidationRows : Holdout::Source::kTrainingRows,
        .metric = "test_loss",
        .least_gain = model_.is_linear() ? 0.02 : 0.005,
        .usual_steps = steps,
        .most_steps = model_.most_steps(steps),
        .tuned = {"problem.l2", "sgd.rate"}};
  }

  void choose_defaults(Settings& settings) override {
    choose_plain_estimates(settings);
    const auto choose_batch = [&](const char* key) {
      settings.choose(key, model_.is_linear() ? 128 : 256);
      return settings.integer(key);
    };
    const Index batch = choose_batch("solver.batch"), sgd_batch = choose_batch("sgd.batch");
    model_.choose_defaults(settings, 4 * batch, data_.test.rows + data_.validation.rows);
    const auto rows = static_cast<double>(data_.train.rows);
    settings.choose("problem.l2", rounded(2 / rows));
    // The refit makes 20 passes over the rows. Many more would let the model memorize wrong labels.
    const Index passes = 20 * (data_.train.rows + data_.validation.rows) / sgd_batch;
    settings.choose("problem.refit", std::clamp<Index>(passes, 1, 2000));
    const double decay = 2 * settings.number("problem.l2");
    StableStepSize stable_step(classifier_, noisy_, data_.train.rows, run_.key("model"));
    const double step = stable_step(batch, decay);
    settings.choose("solver.beta", rounded(step));
    settings.choose("solver.lambda", rounded(step));
    // The weights' step grows with the rows, because each row gives only 1 / rows of the gradient.
    choose_scaling(
        settings, "solver", false, "alpha", [&] { return rows / (model_.is_linear() ? 50 : 200); },
        10 * kAdamRate);
    choose_scaling(settings, "sgd", model_.is_deep(), "rate",
                   [&] { return (model_.is_linear() ? 1 : 0.5) * stable_step(sgd_batch, decay); });
  }

  std::vector<Phase> make_phases() override {
    problem_.emplace(classifier_, noisy_, has_trusted() ? trusted_ : noisy_, config_.l2, doubt(),
                     run_.key("model"));
    solver_ = config_.make_solver(*problem_);
    // This view of y is taken once, because each call of answer() would bring all of x up to date.
    const ConstView<float> y = solver_->answer().y;
    std::vector<Phase> phases{{Phase::Role::kMain, kMainPhase, run_.steps, solver_,
                               [this, y] { return evaluate(frozen(y, noisy_)); }}};
    if (config_.refit_steps > 0) {
      refit_ =
          make_sgd(refit_objective(classifier_, noisy_, trusted_, y, 2 * config_.l2), config_.sgd);
      phases.push_back({Phase::Role::kFollowUp, "refit", config_.refit_steps, refit_,
                        [this] { return evaluate(frozen(refit_->answer().x, noisy_)); }});
    }
    phases.push_back(baseline("noisy", noisy_));
    if (has_trusted()) phases.push_back(baseline("trusted_only", trusted_));
    return phases;
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!model_.traits().smooth) return std::nullopt;
    return nestgrad::check_derivatives(*problem_);
  }

  Findings conclude(Experiment* /*holdout*/) override {
    const Answer<float> answer = solver_->answer();
    const FrozenModel model = frozen(refit_ ? refit_->answer().x : answer.y, noisy_);
    const Suspects suspects(classifier_, noisy_, model, answer.x);
    Findings findings{.files = {{"suspects.csv", suspects.csv()},
                                {"cleaned.csv", suspects.cleaned_csv(data_.schema.columns)}},
                      .remarks = suspects.summary(),
                      .figures = {suspects.figure(data_.schema)}};
    findings.metrics = {{"estimated_wrong_labels", std::round(suspects.wrong_labels())},
                        {"estimated_wrong_share", suspects.wrong_labels() / data_.train.rows}};
    if (!has_trusted()) findings.notes.push_back(kNoTrustedRowsNote);
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    TrainedModel{model_.options, data_.schema, model}.save(findings.result);

    // If problem.noise corrupted some labels, report how well the scores find them.
    std::vector<std::int32_t> wrong(data_.train.rows);
    std::transform(noisy_.labels.begin(), noisy_.labels.end(), data_.train.labels.codes.begin(),
                   wrong.begin(), std::not_equal_to());
    if (std::count(wrong.begin(), wrong.end(), 1) > 0) {
      const Ranking ranking = rate_ranking(suspects.scores(), wrong);
      findings.metrics.push_back({"suspects_average_precision", ranking.average_precision});
      findings.metrics.push_back({"suspects_auc", ranking.auc});
    }
    return findings;
  }

 private:
  bool has_trusted() const { return !data_.validation.empty(); }
  double doubt() const { return has_trusted() ? 0 : config_.doubt; }

  /// Returns a phase of ordinary training on `examples`. Its penalty, relative to the sum of the
  /// rows' losses, is that of the lower level.
  Phase baseline(const std::string& name, const Examples& examples) {
    const double weight_decay = 2 * config_.l2 * data_.train.rows / examples.data->rows;
    const std::shared_ptr<Solver<float>> sgd =
        make_sgd(cross_entropy_objective(classifier_, examples, examples.data->rows, weight_decay,
                                         run_.key("model")),
                 config_.sgd);
    return Phase{Phase::Role::kBaseline, name, run_.steps, sgd,
                 [this, sgd, &examples] { return evaluate(frozen(sgd->answer().x, examples)); }}
        .following_main();
  }

  FrozenModel frozen(const ConstView<float>& point, const Examples& trained_on) {
    return classifier_.freeze(point, *trained_on.data, Population(trained_on.data->rows));
  }

  Metrics evaluate(const FrozenModel& model) {
    Metrics metrics = accuracies(classifier_, data_, model);
    const auto add_loss = [&](const char* name, const Examples& set) {
      const Index rows = set.data->rows;
      if (rows == 0) return;
      metrics.push_back({name, upper_loss(classifier_, set, model.batch_of(row_numbers(rows)),
                                          model.parameters.data(), doubt()) /
                                   rows});
    };
    add_loss("validation_loss", trusted_);
    if (data_.test_is_held_out)
      add_loss("test_loss", {&data_.test, data_.test.labels.codes, trusted_.offsets});
    return metrics;
  }

  const HypercleanConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  const ModelConfig model_;
  Classifier classifier_;
  Examples noisy_;
  Examples trusted_;
  std::optional<HypercleanProblem> problem_;
  std::shared_ptr<Solver<float>> solver_;
  std::shared_ptr<Solver<float>> refit_;
};

}  // namespace

ProblemDescription describe_hyperclean() {
  return describe_problem<HypercleanConfig, Hyperclean>(
      "hyperclean", "which labels are wrong, given a few trusted rows", Nesting::kBilevel,
      ModelConfig::with_defaults({{"problem.l2", "auto"},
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
