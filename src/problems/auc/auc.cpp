// The `auc` problem trains a model to rank a rare class above the rest, by maximizing a surrogate
// of the area under the ROC curve. A warm start on the cross-entropy comes first, then the main
// phase solves AucProblem, and a baseline trains on the cross-entropy alone. Finally the model's
// scores are calibrated into probabilities. See docs/methods/auc.md.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "data/table/categories.h"
#include "model/gather.h"
#include "model/model_config.h"
#include "model/prediction/calibration.h"
#include "model/prediction/scores.h"
#include "model/prediction/trained_model.h"
#include "model/training.h"
#include "nestgrad/core/error.h"
#include "problems/auc/auc_problem.h"
#include "problems/auc/ranking_curves.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

/// Returns 1 for each positive class and 0 for each other class. The positive classes are those
/// that the user named, or else the rarer of two classes.
std::vector<std::int32_t> side_of_classes(const Dataset& train,
                                          const std::vector<std::string>& positive) {
  const std::vector<std::string>& classes = train.labels.names;
  std::vector<std::int32_t> sides(classes.size());
  for (const std::string& name : positive) {
    const Index found = find_label(classes, name);
    if (found < 0) {
      throw InputError(fmt::format("problem.positive: {} is not a label of {}, which has {}",
                                   quote(name), train.source, quote_some(classes)));
    }
    sides[found] = 1;
  }
  if (!positive.empty()) return sides;
  if (classes.size() != 2) {
    throw InputError(fmt::format("{} has {} ({}); list the positive ones in problem.positive",
                                 train.source, count_of(std::ssize(classes), "label"),
                                 quote_some(classes)));
  }
  const auto rows = train.labels.rows_by_name();
  sides[rows[0].size() < rows[1].size() ? 0 : 1] = 1;
  return sides;
}

/// Drops positives at random, until they make up `share` of all rows.
void thin(std::vector<Index>& positives, Index negatives, double share, Random random) {
  const Index kept = std::max<Index>(1, std::llround(negatives * share / (1 - share)));
  if (kept > std::ssize(positives)) {
    throw InputError(fmt::format("problem.imbalance = {}: only {:.4g} of the rows are positive",
                                 share, 1.0 * positives.size() / (positives.size() + negatives)));
  }
  draw_to_front(positives, kept, random);
  positives.resize(kept);
}

struct AucConfig final : ProblemConfig {
  void declare(Options& option) override {
    option("problem.positive", positive, "The labels to rank first; if none, the rarer of two");
    option("problem.imbalance", imbalance, kShare,
           "For experiments: thin the positives to this share of the training rows; 0 keeps all");
    option.steps("problem.warm_start", warm_start, kNonNegative,
                 "Cross-entropy steps to take first");
    objective.inner.declare(option);
    option("problem.weight_decay", objective.weight_decay, kNonNegative, "The weight of |w|^2 / 2");
    model.declare(option);
    make_solver = read_compositional_solver<float>(option, Composition::kPrimal);
    batch = option.resolved().integer("solver.batch");
    sgd.declare(option);
    option("sgd.weight_decay", plain_decay, kNonNegative,
           "The weight of |w|^2 / 2 in plain training");
  }

  DataNeeds needs() const override { return model.needs(); }
  const ModelConfig* model_config() const override { return &model; }

  std::vector<std::string> positive;
  double imbalance = 0;
  Index warm_start = 2000;
  AucOptions objective;
  ModelConfig model;
  SolverFactory<float, CompositionalProblem> make_solver;
  Index batch = 0;
  SgdOptions sgd;
  double plain_decay = 0;
};

class Auc final : public Experiment {
 public:
  Auc(const AucConfig& config, const Data& data, const RunOptions& run, const Notify& notify)
      : config_(config),
        data_(data),
        run_(run),
        model_(config.model.resolved(data.schema, run.threads)),
        classifier_(model_.classifier(data.schema, 1, notify)),
        sides_(side_of_classes(data.train, config.positive)),
        train_(binary_examples(data.train)),
        validation_(binary_examples(data.validation)),
        test_(binary_examples(data.test)) {
    std::vector<std::vector<Index>> strata = Categories{{"0", "1"}, train_.labels}.rows_by_name();
    if (config.imbalance > 0) {
      thin(strata[1], std::ssize(strata[0]), config.imbalance, Random(run.key("thin")));
    }
    negatives_ = std::ssize(strata[0]);
    positives_ = std::ssize(strata[1]);
    used_rows_ = strata[0];
    used_rows_.insert(used_rows_.end(), strata[1].begin(), strata[1].end());
    balanced_ = drawn_from(data.train, Population::balanced(std::move(strata)));
  }

  SelectionCriterion criterion() const override {
    constexpr Index kSteps = 2500;
    return {.source = Holdout::Source::kTrainingRows,
            .metric = "test_auc",
            .validation_metric = data_.validation.empty() ? "" : "validation_auc",
            .calibrates = true,
            .least_gain = 0.0005,
            .row_worth = 4.0 * positives_ * negatives_ / std::pow(positives_ + negatives_, 2),
            .usual_steps = kSteps,
            .most_steps = model_.most_steps(kSteps),
            .tuned = {"problem.weight_decay", "problem.inner_step", "sgd.rate"}};
  }

  void choose_defaults(Settings& settings) override {
    const Index held_out = data_.test.rows + data_.validation.rows;
    model_.choose_defaults(settings, 3 * config_.batch,
                           held_out > 0 ? held_out : std::ssize(used_rows_));
    settings.choose("run.epoch_steps",
                    (positives_ + negatives_ + config_.batch - 1) / config_.batch);
    const bool deep = model_.is_deep();
    // The rarer class limits what can be learnt, so its size sets the weight decay. The AUC loss is
    // flatter than the cross-entropy, so it gets longer steps and less decay.
    const auto rare = static_cast<double>(std::min(positives_, negatives_));
    settings.choose("problem.weight_decay", rounded(1 / rare));
    settings.choose("sgd.weight_decay", rounded(2.5 / rare));
    const double decay = settings.number("problem.weight_decay");
    StableStepSize stable_step(classifier_, train_, balanced_, run_.key("model"));
    const double step = stable_step(config_.batch, decay);
    // The step is capped so that a and b do not diverge. The curvature in them can reach 1, and the
    // weight decay is the curvature of h.
    const double longest = 1.5 / std::max(1.0, decay);
    choose_scaling(settings, "solver", deep, "eta_x", [&] { return std::min(3 * step, longest); });
    settings.choose("problem.inner_step", rounded(0.25 * step));
    choose_scaling(settings, "sgd", deep, "rate", [&] {
      return stable_step(config_.sgd.batch, settings.number("sgd.weight_decay"));
    });
  }

  std::vector<Phase> make_phases() override {
    const Objective plain = cross_entropy_objective(classifier_, train_, balanced_,
                                                    config_.plain_decay, run_.key("model"));
    const std::shared_ptr<Solver<float>> warm = make_sgd(plain, config_.sgd);
    baseline_ = make_sgd(plain, config_.sgd);
    problem_.emplace(classifier_, train_, balanced_, config_.objective,
                     [warm](View<float> w) { w = warm->answer().x; });
    solver_ = config_.make_solver(*problem_);
    return {{Phase::Role::kPreparation, "warm_start", config_.warm_start, warm},
            {Phase::Role::kMain, kMainPhase, run_.steps, solver_,
             [this] { return evaluate(solver_->answer().z); }},
            Phase{Phase::Role::kBaseline, "cross_entropy", config_.warm_start + run_.steps,
                  baseline_, [this] { return evaluate(baseline_->answer().x); }}
                .following_main()};
  }

  std::optional<DerivativeReport> check_derivatives() override {
    if (!model_.traits().smooth) return std::nullopt;
    return config_.objective.inner.without_expected_failures(
        nestgrad::check_derivatives(*problem_));
  }

  Findings conclude(Experiment* holdout) override {
    Auc* const holdout_run = dynamic_cast<Auc*>(holdout);
    const Answer<float> answer = solver_->answer();
    Findings findings;
    findings.result.put("x", answer.x);
    findings.result.put("y", answer.y);
    const std::vector<std::string> negative = names_on(0), positive = names_on(1);
    findings.notes = {fmt::format("Trained to rank {} labelled {} above {}.",
                                  count_of(positives_, "row"), quote_some(positive),
                                  count_of(negatives_, "other"))};
    // Without a test file, the curves and the interval come from the hold-out run.
    Auc& reported = holdout_run != nullptr && data_.test.empty() ? *holdout_run : *this;
    const Scored shown = reported.score(reported.solver_->answer().z)[0];
    reported.show_ranking(shown, findings);
    const bool two_classes = sides_.size() == 2;
    TrainedModel{model_.options,
                 data_.schema,
                 frozen(answer.z),
                 {two_classes ? negative[0] : "negative", two_classes ? positive[0] : "positive"},
                 calibrate(shown, holdout_run, findings)}
        .save(findings.result);
    return findings;
  }

 private:
  /// A model's scores on one set of rows.
  struct Scored {
    /// `name` is the prefix of the set's metrics, and `rows` is the word for it in messages.
    std::string name;
    std::string rows;
    std::vector<double> scores = {};
    std::vector<std::int32_t> labels = {};
  };

  /// Relabels a set with 1 for the positive classes and 0 for all others.
  Examples binary_examples(const Dataset& set) const {
    Examples examples{&set, set.labels.codes};
    for (std::int32_t& label : examples.labels) label = label < 0 ? 0 : sides_[label];
    const auto count = std::count(examples.labels.begin(), examples.labels.end(), 1);
    if (!set.empty() && (count == 0 || count == set.rows)) {
      throw InputError(fmt::format("{} has a single class: no row is {}, so it has no AUC",
                                   set.source, count == 0 ? "positive" : "negative"));
    }
    return examples;
  }

  std::vector<std::string> names_on(std::int32_t side) const {
    std::vector<std::string> names;
    for (std::size_t c = 0; c < sides_.size(); ++c) {
      if (sides_[c] == side) names.push_back(data_.schema.classes[c]);
    }
    return names;
  }

  Scored score(const FrozenModel& model, const Examples& set) {
    const bool trained_on = &set == &train_;
    const std::vector<Index> rows = trained_on ? used_rows_ : row_numbers(set.data->rows);
    const std::vector<float> logits = classifier_.apply(*set.data, rows, model);
    const std::string name = trained_on ? "train" : &set == &test_ ? "test" : "validation";
    Scored scored{name, trained_on ? "training" : name, {logits.begin(), logits.end()}};
    if (&set == &test_ && data_.test_is_held_out) scored.rows = "held-out";
    for (const Index row : rows) scored.labels.push_back(set.labels[row]);
    return scored;
  }

  /// Scores the test rows and the validation rows, or the training rows if there are neither.
  std::vector<Scored> score(const ConstView<float>& point) {
    const FrozenModel model = frozen(point);
    std::vector<Scored> sets;
    for (const Examples* set : {&test_, &validation_}) {
      if (!set->data->empty()) sets.push_back(score(model, *set));
    }
    if (sets.empty()) sets.push_back(score(model, train_));
    return sets;
  }

  FrozenModel frozen(const ConstView<float>& point) {
    return classifier_.freeze(point, data_.train, balanced_);
  }

  Metrics evaluate(const ConstView<float>& point) {
    Metrics metrics;
    for (const Scored& set : score(point)) {
      const Ranking ranking = rate_ranking(set.scores, set.labels);
      metrics.push_back({set.name + "_auc", ranking.auc});
      metrics.push_back({set.name + "_average_precision", ranking.average_precision});
    }
    return metrics;
  }

  /// Fits the calibration on the validation rows, or else on the held-out rows, or else on the
  /// training rows. A test file is never used for the fit. The calibration's quality on `shown` is
  /// added to `findings`.
  Calibration calibrate(const Scored& shown, Auc* holdout_run, Findings& findings) {
    const bool validates = !data_.validation.empty();
    Auc& owner = validates || holdout_run == nullptr ? *this : *holdout_run;
    const Scored fitted =
        owner.score(owner.frozen(owner.solver_->answer().z), validates        ? validation_
                                                             : &owner == this ? train_
                                                                              : owner.test_);
    const Calibration calibration = Calibration::fit(fitted.scores, fitted.labels);
    findings.details = calibration.metrics(shown.name, shown.scores, shown.labels);
    findings.details.push_back({"threshold", calibration.threshold});
    findings.figures.push_back(calibration.reliability(shown.rows, shown.scores, shown.labels));
    findings.notes.push_back(fmt::format(
        "The probabilities, and the threshold with the best F1, are fitted on the {} rows{}.",
        fitted.rows, fitted.rows == shown.rows ? ", which flatters their figures a little" : ""));
    constexpr Index kFewOnASide = 20;
    for (const Scored* set : {&shown, &fitted}) {
      const Index positives = std::ranges::count(set->labels, 1),
                  negatives = std::ssize(set->labels) - positives;
      if (std::min(positives, negatives) >= kFewOnASide) continue;
      findings.notes.push_back(
          fmt::format("The {} rows have only {}, so all that rests on them is rough.", set->rows,
                      positives <= negatives ? count_of(positives, "positive")
                                             : count_of(negatives, "negative")));
      if (fitted.rows == shown.rows) break;
    }
    return calibration;
  }

  /// Adds the ranking curves to `findings`, and the confidence interval if `own` is the test set.
  void show_ranking(const Scored& own, Findings& findings) {
    RankingCurves curves(own.rows);
    curves.add("auc", own.scores, own.labels);
    if (run_.baselines)
      curves.add("cross_entropy", score(baseline_->answer().x)[0].scores, own.labels);
    findings.figures = curves.figures();
    const auto [low, high] = auc_interval(own.scores, own.labels);
    if (own.name != "test") return;
    if (!(low <= high)) {
      findings.notes.emplace_back(
          "The AUC has no confidence interval, which needs two rows of each side, and some "
          "overlap.");
      return;
    }
    findings.metrics = {{"test_auc_low", low}, {"test_auc_high", high}};
    findings.notes.push_back(
        fmt::format("The test AUC has a 95% confidence interval of {:.4f} to {:.4f}.", low, high));
  }

  const AucConfig& config_;
  const Data& data_;
  const RunOptions& run_;
  const ModelConfig model_;
  Classifier classifier_;
  std::vector<std::int32_t> sides_;
  Examples train_;
  Examples validation_;
  Examples test_;
  Index positives_ = 0;
  Index negatives_ = 0;
  /// The training rows that remain after problem.imbalance has dropped some positives.
  std::vector<Index> used_rows_;
  /// Draws positive and negative rows equally often.
  Population balanced_;
  std::optional<AucProblem> problem_;
  std::shared_ptr<Solver<float>> solver_, baseline_;
};

}  // namespace

ProblemDescription describe_auc() {
  return describe_problem<AucConfig, Auc>(
      "auc", "how to rank a rare class above the rest", Nesting::kPrimal,
      ModelConfig::with_defaults({{"problem.inner_step", "auto"},
                                  {"problem.weight_decay", "auto"},
                                  {"solver.eta_x", "auto"},
                                  {"solver.eta_y", 0.1},
                                  {"solver.output", "average"},
                                  {"sgd.rate", "auto"},
                                  {"sgd.weight_decay", "auto"},
                                  {"solver.scaling", "auto"},
                                  {"sgd.scaling", "auto"}}));
}

}  // namespace nestgrad
